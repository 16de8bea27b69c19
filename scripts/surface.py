"""Pin the names that the manual shows, as those of a release.

    uv run python -m scripts.surface

Each line of the pin file gives an owner, such as a function, a command or a list in the JSON, and
then its parameters, flags or keys.
"""

import inspect
import re
from collections import defaultdict
from dataclasses import is_dataclass
from pathlib import Path

import fairgap
import fairgap.impute
import fairgap.metrics
from fairgap.cli.app import VERBS, app
from scripts.schemas import schemas

ROOT = Path(__file__).parents[1]
PINS = ROOT / "tests" / "release" / "surface.txt"
MODULES = (fairgap, fairgap.impute, fairgap.metrics)


def is_only_received(public):
    """Programs get results and errors from fairgap, and do not construct them."""
    is_result = is_dataclass(public) and not hasattr(public, "get_params")
    return inspect.isclass(public) and (is_result or issubclass(public, Exception))


def parameters(function):
    """Positional parameters are pinned with their places, and any with its default."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        position = "" if parameter.kind == parameter.KEYWORD_ONLY else f"@{place}"
        if parameter.name != "self":
            yield f"{parameter.name}{default}{position}"


def members(kind):
    for base in kind.__mro__:
        if base.__module__.startswith("fairgap"):
            yield from (name for name in vars(base) if not name.startswith(("_", "set_")))


def python_names():
    for module in MODULES:
        for name in module.__all__:
            public, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path, "exists"
            if not is_only_received(public):
                yield from ((path, parameter) for parameter in parameters(public))
            for member in members(public) if inspect.isclass(public) else ():
                yield f"{path}.{member}", "exists"
                if inspect.isfunction(method := getattr(public, member)):
                    yield from ((f"{path}.{member}", p) for p in parameters(method))


def flags():
    for verb in VERBS:
        defaults = app.default_parameter
        for argument in app[verb].assemble_argument_collection(default_parameter=defaults):
            if argument.show:
                yield from ((f"command.{verb}", name) for name in argument.names)


def json_keys(path, schema):
    for key, inner in schema.get("items", schema).get("properties", {}).items():
        yield path, key
        yield from json_keys(f"{path}.{key}", inner)


def present():
    keys = [pair for name, inner in schemas().items() for pair in json_keys(f"json.{name}", inner)]
    return {*python_names(), *flags(), *keys}


def pinned():
    lines = (line.split() for line in PINS.read_text().splitlines())
    return {(owner, name) for owner, *names in lines for name in names}


def manual_words(root=ROOT):
    """The words of the manual's code and code spans. A flag also shows its keyword."""
    text = "\n".join(page.read_text() for page in [root / "README.md", *root.glob("docs/**/*.md")])
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    return {word.strip("-").replace("-", "_") for word in re.findall(r"[\w-]+", code)}


def is_shown(owner, name, words):
    """The schemas show every JSON key. A positional parameter comes with its function."""
    if owner.startswith(("json.", "command.")):
        return True
    has_keyword = name == "exists" or "@" in name or name.partition("=")[0] in words
    return has_keyword and words.issuperset(owner.split("."))


def write_pins(names, words):
    owners = defaultdict(list)
    for owner, name in sorted(names):
        if is_shown(owner, name, words):
            owners[owner].append(name)
    PINS.write_text("".join(f"{owner} {' '.join(names)}\n" for owner, names in owners.items()))


if __name__ == "__main__":
    write_pins(present(), manual_words())
