"""Rules and their models as JSON, and back. Every key here is part of the file format."""

from typing import Any

import lightgbm as lgb
import numpy as np

from fairgap.learn.features import Expansion
from fairgap.learn.joint import JointRule
from fairgap.learn.leaf_tables import BY_LEVEL, END_OF_TREES, read_trees
from fairgap.learn.models import Average, Blinded, Layers, Model, ScoreCalibration, Trees
from fairgap.learn.predictor import DecisionRule
from fairgap.learn.published import PublishedRule, Repair

Stored = dict[str, Any]
Widths = tuple[int, ...]
# No fit gives a larger weight, and products of these cannot overflow.
_LARGEST_WEIGHT = 1e100
# The kinds of split that a fit makes: none takes zero for a blank.
_SPLITS = (0, 1, 2, 3, 8, 9, 10, 11)


class RulePacker:
    """Describes a rule, and gathers its trees as separate texts."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    def rule(self, rule: DecisionRule) -> Stored:
        if isinstance(rule, JointRule):
            return {
                "kind": "joint",
                "risk": self._model(rule.risk),
                "groups": self._model(rule.groups),
                "outcome": self._model(rule.outcome),
                "given_outcome": rule.given_outcome,
                "prices": None if rule.prices is None else rule.prices.tolist(),
                "offset": rule.offset,
                "monotone": rule.monotone,
                "true_groups": rule.true_groups,
            }
        assert isinstance(rule, PublishedRule)
        repair = rule.repair and {
            "quantiles": rule.repair.quantiles.tolist(),
            "barycentre": rule.repair.barycentre.tolist(),
        }
        return {
            "kind": "published",
            "risk": self._model(rule.risk),
            "fair": None if rule.fair is rule.risk else self._model(rule.fair),
            "groups": self._model(rule.groups),
            "group_count": rule.group_count,
            "repair": repair,
            "true_groups": rule.true_groups,
        }

    def _model(self, model: Model | None) -> Stored | None:
        if model is None:
            return None
        if isinstance(model, Average):
            return {"kind": "average", "models": list(map(self._model, model.models))}
        if isinstance(model, Blinded):
            return {"kind": "blinded", "hidden": model.hidden, "model": self._model(model.model)}
        if isinstance(model, ScoreCalibration):
            lines = {"scores": model.scores.tolist(), "chances": model.chances.tolist()}
            return {"kind": "calibration", "blank": model.blank} | lines
        if isinstance(model, Trees):
            name, booster = f"trees/{len(self.texts)}.txt", model.booster
            shape = booster.num_feature(), booster.num_model_per_iteration()
            self.texts[name] = checked_text(booster.model_to_string(), *shape)
            return {"kind": "trees", "member": name, "offset": model.offset}
        assert isinstance(model, Layers)
        return {
            "kind": "layers",
            "centre": model.expansion.centre.tolist(),
            "scale": model.expansion.scale.tolist(),
            "weights": [layer.tolist() for layer in model.weights],
            "biases": [bias.tolist() for bias in model.biases],
        }


class RuleUnpacker:
    """Rebuilds a rule, checking every shape, so that one that loads can predict."""

    def __init__(self, texts: dict[str, str], widths: Widths, groups: tuple[str, ...]) -> None:
        self._texts, self._widths, self._groups = dict(texts), widths, groups

    def rule(self, document: Stored) -> DecisionRule:
        require(document["kind"] in ("joint", "published"), "an unknown kind of rule")
        return self._joint(document) if document["kind"] == "joint" else self._published(document)

    def _joint(self, document: Stored) -> JointRule:
        risk, count = self._model(document["risk"], self._widths, 2), len(self._groups)
        offset = float(_array(document.get("offset", 0)))
        if document["groups"] is None:
            return JointRule(risk, offset=offset)
        given_outcome, outcome = bool(document["given_outcome"]), document["outcome"]
        widths = (*self._widths, 0) if given_outcome else self._widths
        return JointRule(
            risk,
            self._model(document["groups"], widths, count),
            _array(document["prices"], 2, count),
            given_outcome,
            self._model(outcome, self._widths, 2) if outcome else None,
            offset,
            bool(document.get("monotone")),
            self._true_groups(document),
        )

    def _published(self, document: Stored) -> PublishedRule:
        count = len(self._groups) if document["group_count"] else 0
        require(count == document["group_count"], "the wrong number of groups")
        widths = (*self._widths, count) if count else self._widths
        risk = self._model(document["risk"], widths, 2)
        fair = self._model(document["fair"], widths, 2) if document["fair"] else risk
        groups = self._model(document["groups"], self._widths, count) if count else None
        repair = None
        if stored := document["repair"]:
            barycentre = _array(stored["barycentre"], None)
            repair = Repair(_array(stored["quantiles"], count, len(barycentre)), barycentre)
        return PublishedRule(risk, fair, count, repair, groups, self._true_groups(document))

    def _true_groups(self, document: Stored) -> tuple[str, ...] | None:
        names = document.get("true_groups")
        require(names is None or tuple(names) == self._groups, "the wrong groups")
        return None if names is None else self._groups

    def _model(self, document: Stored, widths: Widths, classes: int) -> Model:
        require(classes >= 2, "a model of fewer than two classes")
        outputs = 1 if classes == 2 else classes
        if document["kind"] == "average":
            require(document["models"], "an empty average")
            return Average(tuple(self._model(part, widths, classes) for part in document["models"]))
        if document["kind"] == "blinded":
            hidden = tuple(place for place in range(len(widths)) if place in document["hidden"])
            seen = tuple(width for place, width in enumerate(widths) if place not in hidden)
            return Blinded(self._model(document["model"], seen, classes), hidden)
        if document["kind"] == "calibration":
            scores = _array(document["scores"], None)
            chances = _array([*document["chances"], document["blank"]], len(scores) + 1)
            rising, possible = (np.diff(scores) > 0).all(), (abs(chances - 0.5) <= 0.5).all()
            require(rising and possible and (classes, widths[-1]) == (2, 0), "a bad calibration")
            return ScoreCalibration(scores, chances[:-1], float(chances[-1]))
        if document["kind"] == "trees":
            # Each text is taken once, so that memory stays in proportion to the file.
            text = checked_text(self._texts.pop(document["member"]), len(widths), outputs)
            return Trees(lgb.Booster(model_str=text), float(_array(document["offset"])))
        require(document["kind"] == "layers", "an unknown kind of model")
        numbers = widths.count(0)
        centre, scale = (_array(document[key], numbers, most=np.inf) for key in ("centre", "scale"))
        expansion = Expansion(centre, scale)
        biases = tuple(_array(bias, None) for bias in document["biases"])
        sizes = [2 * numbers + sum(widths), *map(len, biases)]
        require(
            len(biases) in (1, 2) and sizes[-1] == outputs and expansion.scale.all(),
            "layers of another shape",
        )
        shapes = zip(document["weights"], sizes[:-1], sizes[1:], strict=True)
        return Layers(expansion, tuple(_array(*shape) for shape in shapes), biases)


def _array(values: Any, *shape: int | None, most: float = _LARGEST_WEIGHT) -> np.ndarray:
    """Finite numbers of this shape, in which None is any size above 0."""
    array = np.array(values, dtype=float)
    if 0 in shape:
        array = array.reshape([size or 0 for size in shape])
    fits = array.ndim == len(shape) and all(
        actual > 0 if size is None else actual == size
        for actual, size in zip(array.shape, shape, strict=True)
    )
    require(fits and (abs(array) < most).all(), "an array of another shape")
    return array


def checked_text(text: str, features: int, outputs: int) -> str:
    """LightGBM's trees in their plainest spelling. Raises ValueError or KeyError if unsound.

    LightGBM trusts its input: a bad child index can crash the process or loop for ever. So it
    never sees a file's text, only one rebuilt from numbers that were checked here.
    """
    header, trees = read_trees(text)
    shape = int(header["max_feature_idx"]) + 1, int(header["num_tree_per_iteration"])
    require(shape == (features, outputs) and len(trees) % outputs == 0, "trees of another shape")
    lines = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={features - 1}",
        "feature_names=" + " ".join(f"Column_{place}" for place in range(features)),
        "feature_infos=" + " ".join(["none"] * features),
    ]
    for number, fields in enumerate(trees):
        tree = _checked_tree(fields, features)
        lines += ["", f"Tree={number}"]
        lines += [f"{key}={' '.join(map(repr, values.tolist()))}" for key, values in tree.items()]
    return "\n".join([*lines, "", END_OF_TREES, ""])


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _checked_tree(fields: dict[str, str], features: int) -> dict[str, np.ndarray]:
    tree: dict[str, np.ndarray] = {}

    def read(key: str, size: int, low: float, high: float, kind: type = int) -> np.ndarray:
        tree[key] = np.array([kind(word) for word in fields[key].split()], dtype=kind)
        values = tree[key]
        require(len(values) == size and ((low <= values) & (values <= high)).all(), f"a bad {key}")
        return values

    leaves = int(read("num_leaves", 1, 1, 2**17)[0])
    nodes = leaves - 1
    sets = int(read("num_cat", 1, 0, nodes)[0])
    read("leaf_value", leaves, -1e100, 1e100, float)
    if not nodes:
        return tree
    read("split_feature", nodes, 0, features - 1)
    thresholds = read("threshold", nodes, -np.inf, np.inf, float)
    kinds = read("decision_type", nodes, 0, 11)
    require(np.isin(kinds, _SPLITS).all(), "an unknown kind of split")
    by_set = kinds & BY_LEVEL > 0
    require(np.isin(thresholds[by_set], np.arange(sets)).all(), "a split on no set of levels")
    for side in ("left_child", "right_child"):
        children = read(side, nodes, -leaves, nodes - 1)
        require(((children < 0) | (children > np.arange(nodes))).all(), "a loop in a tree")
    require(len({*tree["left_child"], *tree["right_child"]}) == 2 * nodes, "a shared branch")
    if sets:
        ends = read("cat_boundaries", sets + 1, 0, 2**24)
        require(np.isin(np.diff(ends), range(9)).all(), "a set of levels of the wrong size")
        read("cat_threshold", int(ends[-1]), 0, 2**32 - 1)
    return tree
