"""Half-widths of two-sided intervals for the mean of gaps, which lie in [-1, 1]."""

import math

from scipy.special import ndtri

from cleanscore.stats.types import Floats


def standard_error(gaps: Floats, *, population: int | None = None) -> float:
    """Of the mean, with the finite-population correction where the population is known."""
    unsampled = 1 - len(gaps) / population if population else 1.0
    return math.sqrt(unsampled * gaps.var(ddof=1) / len(gaps))


def wald(gaps: Floats, *, alpha: float, population: int | None = None) -> float:
    """The normal approximation: z(1 - alpha/2) standard errors."""
    return float(ndtri(1 - alpha / 2)) * standard_error(gaps, population=population)


def hoeffding(gaps: Floats, *, alpha: float) -> float:
    """sqrt(2 ln(2/alpha) / n), from Hoeffding (1963)."""
    return math.sqrt(2 * math.log(2 / alpha) / len(gaps))


def bernstein(gaps: Floats, *, alpha: float) -> float:
    """The empirical Bernstein bound of Maurer and Pontil (2009), on both sides."""
    n, log_term = len(gaps), math.log(4 / alpha)
    return math.sqrt(2 * gaps.var(ddof=1) * log_term / n) + 14 * log_term / (3 * (n - 1))
