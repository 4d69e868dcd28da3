from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleanscore.errors import InputError
from cleanscore.forms.sampling import sample_parents
from tests.forms.parents import parent

PARENTS = [parent("?", 1, name=f"p{n}") for n in range(12)]


@given(st.integers(1, 11), st.integers(), st.permutations(PARENTS))
def test_a_larger_sample_contains_a_smaller_in_any_order(size, seed, reordered):
    smaller = sample_parents(PARENTS, size, seed=seed)
    assert len(smaller) == size
    assert set(smaller) < set(sample_parents(reordered, size + 1, seed=seed))


def test_every_parent_is_as_likely():
    drawn = Counter(p for seed in range(800) for p in sample_parents(PARENTS, 3, seed=seed))
    assert all(160 < drawn[p] < 240 for p in PARENTS)


def test_a_sample_cannot_exceed_the_benchmark():
    with pytest.raises(InputError, match="13 parents from 12"):
        sample_parents(PARENTS, 13, seed=0)
