import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cleanscore.stats.agreement import group_difference, kappa, paired_difference, proportion


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_a_proportion_has_the_exact_interval(hits):
    found, exact = proportion(hits), stats.binomtest(sum(hits), len(hits)).proportion_ci()
    assert (found.low, found.high) == pytest.approx(exact, abs=1e-9)


@given(st.lists(st.sampled_from([-1, -0.5, 0, 0.5, 1]), min_size=1, max_size=60))
def test_a_paired_difference_is_antisymmetric_and_never_certain(values):
    found, mirrored = paired_difference(values), paired_difference(-np.array(values))
    assert -1 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high
    assert (found.low, found.high) == pytest.approx((-mirrored.high, -mirrored.low))


def test_without_data_there_is_no_figure():
    assert proportion([]) is paired_difference([]) is None
    assert group_difference([1, 0], [1, 1], [0, 0]) is None
    assert kappa([1, 1], [1, 1], rng=np.random.default_rng(0)) is None


def test_strata_remove_a_difference_that_only_they_explain():
    strata = np.repeat([0, 0, 1, 1], [90, 10, 10, 90])
    group = np.repeat([1, 0, 1, 0], [90, 10, 10, 90])
    assert group_difference(strata, group, strata).value == 0
    assert group_difference(strata, group, strata * 0).value == pytest.approx(-0.8)


def test_kappa_by_hand():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 5, 10, 15], axis=1)
    assert kappa(first, second, rng=np.random.default_rng(0)).value == pytest.approx(0.4)
    perfect = kappa(first, first, rng=np.random.default_rng(0))
    assert perfect.low < perfect.value == 1


def test_weighted_kappa_is_the_concordance_correlation():
    rng = np.random.default_rng(0)
    first = rng.integers(1, 6, 80)
    second = np.clip(first + rng.integers(-1, 3, 80), 1, 5)
    spread = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    expected = 2 * np.cov(first, second, ddof=0)[0, 1] / spread
    assert kappa(first, second, ordinal=True, rng=rng).value == pytest.approx(expected)


def test_the_intervals_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        people, group = rng.random((2, 80)) < 0.5
        judge = people ^ (rng.random(80) < 0.1)
        hits = rng.random(80) < 0.1 + 0.2 * group + 0.4 * people
        found = [
            (kappa(people, judge, rng=rng), 0.8),
            (paired_difference(judge * 1.0 - people), 0),
            (group_difference(hits, group, people), 0.2),
        ]
        covered.append([estimate.low <= truth <= estimate.high for estimate, truth in found])
    assert np.mean(covered, axis=0).min() >= 0.92
