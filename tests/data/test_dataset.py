import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphrec.data import matrices
from graphrec.data.categorical import ColumnVocabulary, distinct_ids
from graphrec.data.profile import Profile
from graphrec.data.tables import Id
from graphrec.models.people import People

ids = st.text(max_size=3)
plays = st.dictionaries(st.sampled_from("abcdef"), st.integers(1, 9))


@given(st.lists(ids), st.lists(ids | st.none()))
def test_a_column_and_a_list_give_one_vocabulary(known, asked):
    vocabulary = ColumnVocabulary.of(pl.Series(known, dtype=Id))
    assert vocabulary.ids == sorted(set(known))
    assert vocabulary.encode(pl.Series(asked, dtype=Id)).tolist() == vocabulary.rows(asked).tolist()


@given(st.lists(ids | st.none()))
def test_marking_codes_finds_the_distinct_ids(values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphrec.data.categorical._ROWS_AT_ONCE", 2)
        found = distinct_ids(pl.Series(values, dtype=Id)).to_list()
    assert (len(found), set(found)) == (len(set(values)), set(values))


@given(
    st.lists(st.tuples(st.sampled_from("uvw"), st.sampled_from("abcde"), st.integers(0, 9))),
    st.sampled_from(["", "u", "uv"]),
    st.sampled_from(["", "abc", "abcd"]),
    st.sampled_from([0, 20, 54, 55, 56, 59]),  # a key has room for some of these, and not others
)
@settings(max_examples=150)
def test_a_matrix_made_in_blocks_sums_its_rows(rows, users, items, shift):
    rows = [(user, item, count << shift) for user, item, count in rows]
    frame = pl.DataFrame(rows, {"user": Id, "item": Id, "plays": pl.Int64}, orient="row")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "_ROWS_A_BLOCK", 2)
        patch.setenv("GRAPHREC_THREADS", "2")
        found = matrices.matrix(frame, ColumnVocabulary(users), ColumnVocabulary(items))
    expected = [sum(n for *pair, n in rows if pair == [u, i]) for u in users for i in items]
    assert found.shape == (len(users), len(items)) and found.has_canonical_format
    assert found.toarray().ravel().tolist() == expected


@given(st.dictionaries(ids, plays), st.dictionaries(ids, plays, min_size=1))
def test_updated_people_hold_each_users_latest_plays(old, new):
    def profiles(users):
        return [Profile(user, counts) for user, counts in users.items()]

    people = People.from_arrays(People.of(profiles(old)).to_arrays()).updated(profiles(new))
    found = {
        user: {item: count for item, count in zip(people.items.ids, row, strict=True) if count}
        for user, row in zip(people.users.ids, people.plays.toarray(), strict=True)
    }
    assert found == old | new
