"""The shortcut for blocks of clean triplets must read what the careful way reads."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from graphrec.ingest.readers import read, taste_profile

USER = "0123456789abcdef" * 2 + "01234567"
cells = st.sampled_from([USER, "SOABC", "3", "0", "", " 4", "x", '"5"', "2.5", "---", ",", "\x1c"])


@given(st.lists(st.lists(cells, min_size=2, max_size=4).map("\t".join), max_size=2))
@example([",\t,\t,"])
@example([f"{USER}\tSOA\t1\t9"])
def test_the_shortcut_changes_nothing(tmp_path_factory, odd_lines):
    path = tmp_path_factory.mktemp("triplets") / "triplets.txt"
    good = [f"{USER}\tSO{number}\t{number}" for number in range(1, 30)]
    path.write_text("\n".join([*good, *odd_lines, f"{USER}\tSOZ\t1\n"]))

    def result():
        batch = read([path])
        return batch.parts[0].rows.rows(), batch.read, batch.skipped, batch.bad_rows

    quick = result()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(taste_profile, "_read_clean_triplets", None)
        assert result() == quick
