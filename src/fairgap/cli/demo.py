"""`fairgap demo`."""

from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from fairgap.cli.output import Outputs
from fairgap.core.errors import InputError
from fairgap.core.options import ChanceOptions, output
from fairgap.core.units import SHARE

TABLE, REPORT = "admissions.csv", "audit.html"


@dataclass(frozen=True, kw_only=True)
class _Files(Outputs):
    out: str | None = output("The generated table.")


def demo(*, out: str = "fairgap-demo", seed: int = 0, json: str | None = None) -> None:
    """Audit a generated table, and see how dropping incomplete rows misleads.

    Parameters
    ----------
    out
        The folder for the table and its report.
    seed
        Seeds the table and the audit.
    json
        Write the audit as JSON, or - for standard output.
    """
    from fairgap.document.terminal import say
    from fairgap.table.destinations import check_outputs
    from fairgap.table.output import write_table
    from fairgap.verbs.audit.run import audit
    from fairgap.verbs.demo import admissions, true_gap

    folder, rows = Path(out), admissions(ChanceOptions(seed=seed).seed)
    folder.mkdir(parents=True, exist_ok=True)
    check_outputs([_Files(json=json, html=str(folder / REPORT), out=str(folder / TABLE))], [])
    _check_replaceable(folder / TABLE, rows.columns)
    # From inside the folder, so that the report's command works wherever the folder goes.
    with chdir(folder):
        write_table([rows], TABLE)
        sensitive = ["sex=Male", "ethnicity=Majority"]
        result = audit(
            TABLE, decision="admitted", sensitive=sensitive, cluster="applicant", seed=seed
        )
        result.to_html(REPORT)
    outputs = Outputs(json=json)
    outputs.deliver(result)
    if outputs.takes_standard_output:
        return
    gaps = result.disparities.filter(group="Female", contrast="difference")
    gap = {subset: SHARE.gap(value) for subset, value in gaps.select("subset", "estimate").rows()}
    say(
        "What the demo shows",
        f"The table is generated, so the true gap of women against men is known: "
        f"{SHARE.gap(true_gap())}. fairgap keeps every row and finds {gap['all']}. Rejected "
        f"women's test scores are the most often lost, so dropping rows gives {gap['complete']}.",
        f"Wrote {folder / TABLE} and {folder / REPORT}. From their folder, repeat the audit with:",
        command=result.provenance.command,
    )


def _check_replaceable(table: Path, columns: list[str]) -> None:
    """An earlier demo's table may be replaced, but not a user's file of the same name."""
    if table.is_file():
        with table.open("rb") as file:
            if file.readline(1_000).strip() != ",".join(columns).encode():
                raise InputError(f"{table} exists and is not the demo's. Name another --out.")
