"""The published rules: Opoku and Banahene (2026), arXiv 2609.22183, as their audit ran them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cleanscore.stats.half_widths import hoeffding, wald
from cleanscore.stats.types import Floats, Interval

RADII = (0.0, 0.01, 0.02, 0.05, 0.10)
_WALD_MIN_PARENTS = 200
_WALD_MIN_NONZERO = 30


@dataclass(frozen=True)
class GuardedInterval:
    """The paper's primary interval for the gap, and the method that the guardrail chose."""

    interval: Interval
    method: Literal["wald", "hoeffding"]


def guarded_interval(gaps: Floats, *, alpha: float, population: int | None) -> GuardedInterval:
    """Wald with at least 200 parents and 30 nonzero gaps; otherwise Hoeffding."""
    gap = float(gaps.mean())
    if len(gaps) >= _WALD_MIN_PARENTS and np.count_nonzero(gaps) >= _WALD_MIN_NONZERO:
        half_width = wald(gaps, alpha=alpha, population=population)
        return GuardedInterval(Interval.around(gap, half_width), "wald")
    return GuardedInterval(Interval.around(gap, hoeffding(gaps, alpha=alpha)), "hoeffding")


def sensitivity_interval(
    gaps: Floats, control_gaps: Floats, *, radius: float, alpha: float, population: int | None
) -> Interval:
    """For the gap less the control gap: two Wald half-widths at alpha/2, plus the radius.

    As published, this stays with Wald even where the guardrail binds.
    """
    audit = wald(gaps, alpha=alpha / 2, population=population)
    control = wald(control_gaps, alpha=alpha / 2)
    return Interval.around(float(gaps.mean() - control_gaps.mean()), audit + control + radius)


def claims(
    gaps: Floats, control_gaps: Floats, *, radius: float, alpha: float, population: int | None
) -> bool:
    """The claim rule: a positive gap, and both intervals exclude zero, on either side."""
    primary = guarded_interval(gaps, alpha=alpha, population=population).interval
    corrected = sensitivity_interval(
        gaps, control_gaps, radius=radius, alpha=alpha, population=population
    )
    return bool(gaps.mean() > 0) and primary.excludes_zero and corrected.excludes_zero
