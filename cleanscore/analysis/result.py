"""Results, as `--json` prints them and as the store keeps them. All figures are fractions."""

from collections.abc import Sequence
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from cleanscore.store import TableFormat

Verdict = Literal["advantage", "none_found", "controls_disagree", "inconclusive"]


class Sensitivity(BaseModel):
    """The interval for the advantage (the gap less the control gap) at one radius."""

    radius: float
    low: float
    high: float


class PaperFigures(BaseModel):
    """The remaining columns of the paper's summary table."""

    wald_half_width: float
    hoeffding_half_width: float
    bernstein_half_width: float
    control_half_width: float | None
    placebo_holds: bool | None
    claim: bool


class RungResult(BaseModel):
    """One model on one rung of one benchmark."""

    model: str
    benchmark: str
    rung: str
    n_parents: int
    n_nonzero: int
    public_accuracy: float
    fresh_accuracy: float
    gap: float
    gap_interval: tuple[float, float]
    interval_method: str
    randomisation_p: float
    n_controls: int
    control_public_accuracy: float | None
    control_fresh_accuracy: float | None
    control_gap: float | None
    sensitivity: list[Sensitivity]
    verdict: Verdict
    reason: str
    paper: PaperFigures | None


class Result(RungResult):
    """One model on one benchmark: the primary rung's figures, and every rung's."""

    rungs: list[RungResult]


_FIGURES = ("public_accuracy", "fresh_accuracy", "gap", "control_gap")
RESULTS = TableFormat(
    "results",
    1,
    pa.schema(
        [
            *[(name, pa.string()) for name in ("model", "benchmark", "rung", "verdict")],
            ("n_parents", pa.int64()),
            *[(name, pa.float64()) for name in (*_FIGURES, "gap_low", "gap_high")],
            ("result", pa.string()),
        ]
    ),
)
"""The main figures as columns, and the whole result as JSON."""


def results_table(results: Sequence[Result]) -> pa.Table:
    """`results` as a table of `RESULTS`."""
    return RESULTS.table(
        {
            **result.model_dump(include=set(RESULTS.schema.names)),
            "gap_low": result.gap_interval[0],
            "gap_high": result.gap_interval[1],
            "result": result.model_dump_json(),
        }
        for result in results
    )


def results_in(table: pa.Table) -> list[Result]:
    """The rows of a table of `RESULTS`."""
    return [Result.model_validate_json(text) for text in table["result"].to_pylist()]
