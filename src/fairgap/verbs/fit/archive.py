"""The model file's container: a zip whose manifest gives each member's size and checksum."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fairgap.core.errors import InputError
from fairgap.table.destinations import atomic_path
from fairgap.version import __version__

KIND = "fairgap model"
FORMAT = 4
MANIFEST = "manifest.json"
MAX_BYTES = 512 * 2**20
# Parsed, JSON can take twenty times the room.
MAX_JSON_BYTES = 64 * 2**20
MAX_NESTING = 20
_MAX_MANIFEST_BYTES = 2**20
_QUOTED = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)


def write_archive(members: Mapping[str, str], path: str | os.PathLike[str]) -> None:
    """Write texts by name. No time goes in, so the same model gives the same bytes."""
    contents = {name: text.encode() for name, text in members.items()}
    _check_sizes({name: len(content) for name, content in contents.items()}, os.fspath(path))
    listed = {name: _describe(content) for name, content in contents.items()}
    manifest = {"kind": KIND, "format": FORMAT, "written_by": __version__, "members": listed}
    contents = {MANIFEST: json.dumps(manifest, indent=1).encode()} | contents
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, str], int, str]:
    """The verified texts by name, the file's format, and the version of fairgap that wrote them."""
    name = os.fspath(path)
    if not Path(path).is_file():
        raise InputError(f"There is no model file {name!r}.")
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise _foreign(name)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_members(archive, name)
        except InputError:
            raise
        except (*_ZIP_ERRORS, ValueError, KeyError, TypeError, AttributeError):
            raise damaged(name, "it is cut short or its contents were changed") from None


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"The model file {name!r} is damaged: {cause}. Copy it again, or refit it.")


def _read_members(archive: zipfile.ZipFile, name: str) -> tuple[dict[str, str], int, str]:
    if MANIFEST not in archive.namelist():
        raise _foreign(name)
    manifest = json.loads(_shallow(_read(archive, MANIFEST, _MAX_MANIFEST_BYTES), name))
    if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
        raise _foreign(name)
    if manifest["format"] > FORMAT:
        raise InputError(
            f"The model file {name!r} has the newer format {manifest['format']}, and this "
            f"version of fairgap reads up to format {FORMAT}. Upgrade fairgap."
        )
    sizes = {member: listed["bytes"] for member, listed in manifest["members"].items()}
    if manifest["format"] < 1 or min(sizes.values()) < 0:
        raise damaged(name, "its manifest makes no sense")
    _check_sizes(sizes, name)
    texts = {}
    for member, listed in manifest["members"].items():
        content = _read(archive, member, listed["bytes"] + 1)
        if _describe(content) != listed:
            raise damaged(name, f"{member!r} does not match its checksum")
        texts[member] = (_shallow(content, name) if member.endswith(".json") else content).decode()
    return texts, manifest["format"], str(manifest["written_by"])


def _check_sizes(sizes: Mapping[str, int], name: str) -> None:
    of_json = sum(size for member, size in sizes.items() if member.endswith(".json"))
    if sum(sizes.values()) > MAX_BYTES or of_json > MAX_JSON_BYTES:
        raise InputError(
            f"The model file {name!r} unpacks to over the limit of {MAX_BYTES >> 20} MB, of which "
            f"{MAX_JSON_BYTES >> 20} MB may be JSON. Fit with fewer groups or features."
        )


def _shallow(content: bytes, name: str) -> bytes:
    """JSON, if its nesting is within the limit."""
    others = bytes(set(range(256)) - set(b"[]{}"))
    brackets = np.frombuffer(_QUOTED.sub(b"", content).translate(None, others), np.uint8)
    opening = (brackets == ord("[")) | (brackets == ord("{"))
    if np.cumsum(2 * opening.astype(np.int8) - 1, dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise InputError(
            f"The model file {name!r} is nested beyond the limit of {MAX_NESTING} levels."
        )
    return content


def _read(archive: zipfile.ZipFile, member: str, most: int) -> bytes:
    # The zipfile module bounds what it unpacks at a time for these two methods only.
    if archive.getinfo(member).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(member)
    with archive.open(member) as stream:
        return stream.read(most)


def _describe(content: bytes) -> dict[str, object]:
    return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}


def _foreign(name: str) -> InputError:
    return InputError(f"{name!r} is not a fairgap model. Name a file that `fairgap fit` wrote.")
