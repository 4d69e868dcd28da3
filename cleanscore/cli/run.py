"""Commands that run audits."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleanscore.cli.common import ForceOption, JsonOption, StoreOption
from cleanscore.cli.summary import print_results

if TYPE_CHECKING:
    from cleanscore.store.runs import Run

app = typer.Typer()


@app.command("run", epilog="Example: cleanscore run audit.yaml --force infer:ours")
def run_audit(
    audit_file: Annotated[Path, typer.Argument(help="The audit file.")],
    force: ForceOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask endpoints again.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an audit. Only what has changed since an earlier run is done again."""
    from cleanscore.preflight import start_audit
    from cleanscore.spec import AuditSpec, load_spec
    from cleanscore.store import Store

    run = start_audit(load_spec(audit_file, AuditSpec), Store.open(store), fresh)
    audit_and_print(run, force=force or (), as_json=as_json)


def audit_and_print(run: "Run", *, force: Sequence[str] = (), as_json: bool = False) -> None:
    """Run the audit flow, and print whatever results it reached, even if a stage failed."""
    from cleanscore.analysis import RESULTS, results_in
    from cleanscore.flows.audit import audit
    from cleanscore.flows.launch import launch

    try:
        launch(audit, run, force=force)
    finally:
        if results := results_in(run.gather(RESULTS)):
            print_results(results, as_json=as_json)
            typer.echo(f"report: {run.folder / 'report.html'}", err=as_json)
