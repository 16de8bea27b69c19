"""LightGBM's text format, reduced to what prediction needs.

LightGBM trusts its input: a bad child index can crash the process or loop for ever. So it never
sees a file's own text, only one rebuilt from numbers that were checked here.
"""

import numpy as np

_CATEGORICAL = 1
_END = "\nend of trees"


def checked_text(text: str, features: int, outputs: int) -> str:
    """The same trees in their plainest spelling. Raises ValueError or KeyError if unsound."""
    opening, *blocks = text[: text.index(_END)].split("\nTree=")
    header = _fields(opening)
    found = int(header["max_feature_idx"]) + 1, int(header["num_tree_per_iteration"])
    require(found == (features, outputs) and len(blocks) % outputs == 0, "trees of another shape")
    lines = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={features - 1}",
        "feature_names=" + " ".join(f"Column_{at}" for at in range(features)),
        "feature_infos=" + " ".join(["none"] * features),
    ]
    for number, block in enumerate(blocks):
        tree = _checked_tree(_fields(block), features)
        lines += ["", f"Tree={number}"]
        lines += [f"{key}={' '.join(map(repr, values.tolist()))}" for key, values in tree.items()]
    return "\n".join([*lines, "", _END, ""])


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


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
    by_set = read("decision_type", nodes, 0, 11) & _CATEGORICAL > 0
    require(np.isin(thresholds[by_set], np.arange(sets)).all(), "a split on no set of levels")
    for side in ("left_child", "right_child"):
        children = read(side, nodes, -leaves, nodes - 1)
        require(((children < 0) | (children > np.arange(nodes))).all(), "a loop in a tree")
    if sets:
        ends = read("cat_boundaries", sets + 1, 0, 2**24)
        require((np.diff(ends) >= 0).all(), "sets of levels out of order")
        read("cat_threshold", int(ends[-1]), 0, 2**32 - 1)
    return tree
