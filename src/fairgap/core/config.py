"""`--config`: a TOML file that holds flags."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fairgap.core.arguments import as_list
from fairgap.core.errors import InputError, suggest
from fairgap.core.joins import within
from fairgap.core.options import Flag
from fairgap.core.passwords import is_url

MOST_BYTES = 1 << 20
MOST_DEPTH = 3


def read_settings(path: str, flags: Mapping[str, Flag], others: Collection[str]) -> dict[str, Any]:
    """The file's settings by keyword. Its paths are relative to the file itself.

    One file serves every verb, so the keywords of the `others` are passed over.
    """
    settings: dict[str, Any] = {}
    for key, value in _read_toml(path).items():
        keyword = key.replace("-", "_")
        if keyword not in flags and keyword in others:
            continue
        if keyword not in flags:
            raise InputError(f"{path} sets {key!r}, which is no setting. {suggest(keyword, flags)}")
        if keyword in settings:
            raise InputError(f"{path} sets {key!r} twice.")
        flag = flags[keyword]
        if flag.is_file and not isinstance(value, str):
            raise InputError(f"In {path}, {key} takes text in quotes, not {value!r:.60}.")
        if flag.is_file and value != "-" and not is_url(value):
            value = str(Path(path).parent / value)
        if keyword == "join":
            if not all(isinstance(text, str) for text in as_list(value)):
                raise InputError(f"In {path}, {key} takes 'FILE on KEY', not {value!r:.60}.")
            value = [within(Path(path).parent, text) for text in as_list(value)]
        settings[keyword] = value
    return settings


def as_config(settings: Mapping[str, Any], flags: Mapping[str, Flag]) -> str:
    """The text of a file from which `read_settings` gives the same options."""
    import tomli_w

    checked = {
        keyword.replace("_", "-"): flags[keyword].checked(keyword, value)
        if keyword in flags
        else value
        for keyword, value in settings.items()
    }
    return tomli_w.dumps(checked)


def _read_toml(path: str) -> dict[str, Any]:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
        document = tomllib.loads(text) if len(text) <= MOST_BYTES else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except RecursionError:
        document = None
    if document is None or _nests_deeper(document, MOST_DEPTH):
        raise InputError(
            f"{path} is past the limits for a config file: {MOST_BYTES:,} characters, and lists "
            f"or tables nested {MOST_DEPTH} deep."
        )
    return document


def _nests_deeper(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_nests_deeper(item, depth - 1) for item in items)
