import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from scsl_cli.common.arrays import (
    Selected,
    Stacked,
    as_rows,
    indices_in,
    numbered,
    occurrence_numbers,
    selected,
    sparse_matrix,
    take,
)

SIZE = 5000
PLAIN = np.arange(SIZE * 3).reshape(SIZE, 3) % 7 * np.arange(SIZE)[:, None]
SPARSE = as_rows(sparse.csr_array(PLAIN))
indices = st.lists(st.integers(-SIZE, SIZE - 1), max_size=12).map(lambda rows: np.array(rows, int))
values = st.lists(st.integers(0, 6), max_size=12)


@given(indices)
def test_lazy_rows_are_taken_as_an_array_is_indexed(rows):
    backwards = np.arange(SIZE)[::-1]
    for lazy in (
        SPARSE,
        Stacked([PLAIN[:100], Selected(SPARSE, np.arange(100, SIZE))]),
        Selected(Selected(PLAIN, backwards), backwards),
    ):
        assert np.array_equal(take(lazy, rows), PLAIN[rows])
        assert np.array_equal(selected(lazy, rows)[:], PLAIN[rows])


def test_a_row_past_the_end_is_an_error():
    with pytest.raises(IndexError):
        take(SPARSE, np.array([1, SIZE]))


def test_sparse_rows_stay_sparse_through_selecting_and_stacking():
    rows = Stacked([Selected(SPARSE, np.array([5, 2, 2])), SPARSE])
    assert np.array_equal(sparse_matrix(rows).toarray(), np.vstack([PLAIN[[5, 2, 2]], PLAIN]))
    assert sparse_matrix(PLAIN) is None
    assert sparse_matrix(Stacked([SPARSE, PLAIN])) is None


@given(values, values)
def test_numbering_and_looking_up_agree_with_lists(known, wanted):
    array = np.array(known, int)
    distinct = list(dict.fromkeys(known))
    assert numbered(array).tolist() == [distinct.index(value) for value in known]
    earlier = [known[:place].count(value) for place, value in enumerate(known)]
    assert occurrence_numbers(array).tolist() == earlier
    places = [known.index(value) if value in known else -1 for value in wanted]
    assert indices_in(array, np.array(wanted, int)).tolist() == places
