"""Commands that need only statistics."""

from pathlib import Path
from typing import Annotated

import typer

from cleanscore.cli.common import JsonOption
from cleanscore.cli.summary import print_results

app = typer.Typer()


@app.command(epilog="Example: cleanscore analyze outcomes.csv --protocol paper --population 1319")
def analyze(
    outcomes: Annotated[list[Path], typer.Argument(help="Files with a row per model and form.")],
    protocol: Annotated[str, typer.Option(help="The protocol's name.")] = "paper",
    population: Annotated[int | None, typer.Option(min=1, help="The benchmark's size.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compute gaps, intervals and verdicts from outcomes obtained anywhere."""
    from cleanscore.analysis import analyze_outcomes
    from cleanscore.inputs.outcomes import read_outcomes
    from cleanscore.spec import Protocol, parse_spec

    rules = parse_spec(protocol, Protocol, origin="--protocol", folder=Path.cwd())
    table = read_outcomes(outcomes)
    populations = dict.fromkeys(table["benchmark"].unique().to_pylist(), population)
    print_results(analyze_outcomes(table, rules, populations=populations), as_json=as_json)
