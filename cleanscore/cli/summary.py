"""Results on the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cleanscore.cli.common import print_json, print_table

if TYPE_CHECKING:
    from cleanscore.analysis import Result


def print_results(results: Sequence["Result"], *, as_json: bool) -> None:
    """Print what `run` and `analyze` found."""
    if as_json:
        print_json(results)
        return
    print_table(
        ["model", "benchmark", "rung", "parents", "public", "fresh", "gap", "verdict"],
        [
            [
                *(r.model, r.benchmark, r.rung, r.n_parents),
                *(f"{r.public_accuracy:.3f}", f"{r.fresh_accuracy:.3f}"),
                f"{r.gap:+.3f} [{r.gap_interval[0]:+.3f}, {r.gap_interval[1]:+.3f}]",
                r.verdict,
            ]
            for result in results
            for r in result.rungs
        ],
    )
