"""The distribution-free interval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.claim_rule import coverage, pool
from cleanscore.stats.betting import betting_interval


def interval(gaps, population=None):
    rng = np.random.default_rng(0)
    return betting_interval(np.array(gaps, float), alpha=0.05, population=population, rng=rng)


@pytest.mark.parametrize("gaps", [pool(0.45, 0.45), pool(0.01, 0.01), pool(up=0.08)])
@pytest.mark.parametrize(("n", "population"), [(25, None), (200, None), (200, 250)])
def test_coverage(gaps, n, population):
    found = coverage(gaps, n, population=population, draws=300, rng=np.random.default_rng(0))
    assert found >= 0.95 - 2 * (0.05 * 0.95 / 300) ** 0.5


def test_there_is_no_cliff_at_thirty_nonzero_gaps():
    few, enough = (np.ptp(interval(([1, -1] * 15)[:k] + [0] * (200 - k))) for k in (29, 30))
    assert few == pytest.approx(enough, rel=0.1)


def test_a_whole_benchmark_has_no_sampling_error():
    assert interval([1, 0, 0, 0.5], population=4) == pytest.approx((0.375, 0.375))


@given(
    st.lists(st.sampled_from([-1, -1 / 3, 0, 0.5, 1]), min_size=1), st.none() | st.integers(0, 9)
)
def test_it_holds_the_mean_and_mirrors_with_the_gaps(gaps, unsampled):
    population = None if unsampled is None else len(gaps) + unsampled
    low, high = interval(gaps, population)
    assert -1 <= low <= np.mean(gaps) <= high <= 1
    assert interval(np.negative(gaps), population) == pytest.approx((-high, -low), abs=1e-6)
