"""A workspace's choices as the config file that the command takes, and back."""

import re
from collections.abc import Collection
from pathlib import Path

from fairgap.core.arguments import as_list, check_choice
from fairgap.core.config import as_config, read_settings
from fairgap.core.errors import InputError
from fairgap.core.settings import Settings, as_settings
from fairgap.table.options import HMDA
from fairgap.verbs.review.jobs import JOBS
from fairgap.verbs.review.options import FLAGS
from fairgap.web.offered import UPLOADED, WRITTEN, flags_of, layout_flags
from fairgap.web.workspace import Workspace

ENDING = ".toml"


def config_of(workspace: Workspace, keywords: Settings) -> str:
    """It names each file alone, and so works in any folder that holds them."""
    named = {key: Path(keywords[key]).name for key in UPLOADED if key != "join" and key in keywords}
    named |= {key: name for key, name in WRITTEN.items() if key in keywords}
    joins = [f"{Path(path).name} on {keys}" for path, keys in keywords.get("join", ())]
    settings = {"table": workspace.name} | keywords | named | ({"join": joins} if joins else {})
    return as_config(settings, FLAGS)


def load(workspace: Workspace, path: Path, others: Collection[str]) -> None:
    """No file that it names is ever opened. Their names only remind the user to add them."""
    given = read_settings(str(path), FLAGS, others)
    if job := given.get("job", "lending" if given.get("preset") == HMDA else None):
        check_choice(str(job), JOBS, "The job")
    flags = {key: flag for key, flag in flags_of(None).items() if not flag.is_file}
    switches = {keyword: True for keyword in WRITTEN if keyword in given}
    settings = as_settings(given | switches | {"job": job, "join": None}, flags)
    if not settings:
        raise InputError(f"{path.name} holds no settings of a review.")
    workspace.wanted = {}
    for keyword in UPLOADED:
        for text in as_list(given.get(keyword)):
            file, _, keys = text.rpartition(" on ") if keyword == "join" else (text, "", "")
            workspace.wanted[re.split(r"[/\\]", file)[-1]] = keyword, keys
    workspace.layout |= as_settings(settings, layout_flags())
    workspace.loaded, workspace.job, workspace.choices = settings, job or workspace.job, {}
    workspace.changed()
