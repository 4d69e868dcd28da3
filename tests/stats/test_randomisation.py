"""The randomisation test, against enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cleanscore.stats.randomisation import exact_randomisation_p, randomisation_p, relabelled_gaps

FORMS = st.lists(st.sampled_from([0, 0.5, 1]), min_size=2, max_size=4)


def padded(parents):
    width = max(map(len, parents))
    return np.array([[*forms, *[np.nan] * (width - len(forms))] for forms in parents])


@settings(max_examples=40)
@given(st.lists(FORMS, min_size=1, max_size=5))
def test_both_versions_match_every_relabelling_counted(parents):
    correct = padded(parents)
    gaps = relabelled_gaps(correct)
    totals = np.abs([sum(choice) for choice in product(*(row[~np.isnan(row)] for row in gaps))])
    counted = np.mean(totals >= abs(gaps[:, 0].sum()) - 1e-9)
    assert exact_randomisation_p(correct) == pytest.approx(counted)
    assert randomisation_p(correct, rng=np.random.default_rng(0)) == pytest.approx(
        counted, abs=0.02
    )


def test_with_one_fresh_form_it_is_the_sign_test():
    correct = np.repeat([[1.0, 0], [0, 1], [1, 1]], [5150, 4850, 3000], axis=0)
    assert exact_randomisation_p(correct) == pytest.approx(stats.binomtest(5150, 10_000).pvalue)


def test_it_declines_a_lattice_that_is_too_fine():
    assert exact_randomisation_p(padded([[1] + [0] * k for k in range(1, 20)])) is None
