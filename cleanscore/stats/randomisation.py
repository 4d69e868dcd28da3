"""What the gap would be if any of a parent's forms might have been the public one.

`correct` has a row per parent and a column per form, the public one first; NaN marks a form that
the parent lacks.
"""

import numpy as np

from cleanscore.stats.types import Floats


def relabelled_gaps(correct: Floats) -> Floats:
    """Each parent's gap with each of its forms called public. Column 0 is the observed gap."""
    forms = np.count_nonzero(~np.isnan(correct), axis=1, keepdims=True)
    others = (np.nansum(correct, axis=1, keepdims=True) - correct) / (forms - 1)
    return np.asarray(correct - others, dtype=np.float64)


def randomisation_p(correct: Floats, *, draws: int = 20_000, rng: np.random.Generator) -> float:
    """Two-sided p-value of the mean gap, relabelling one form per parent as public at random."""
    gaps = relabelled_gaps(correct)
    totals = np.zeros(draws)
    # Parents with the same possible gaps are drawn together, so the cost does not grow with n.
    patterns, counts = np.unique(
        np.sort(np.nan_to_num(gaps, nan=np.inf), axis=1), axis=0, return_counts=True
    )
    for pattern, count in zip(patterns, counts, strict=True):
        values = pattern[np.isfinite(pattern)]
        totals += rng.multinomial(count, np.full(len(values), 1 / len(values)), draws) @ values
    as_extreme = np.count_nonzero(np.abs(totals) >= abs(gaps[:, 0].sum()) - 1e-9)
    return (1 + int(as_extreme)) / (1 + draws)


def placebo_holds(correct: Floats) -> bool:
    """Whether each parent's gap, averaged over the choices of public form, is zero."""
    return bool(np.allclose(np.nanmean(relabelled_gaps(correct), axis=1), 0))
