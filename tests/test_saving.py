import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from graphrec.errors import InputError
from graphrec.results import REASON_KINDS, Reason, Recommendation, ResultList
from graphrec.saving import save_list, write_csv


def written(value):
    stream = io.StringIO(newline="")
    write_csv(stream, ["name"], [[value]])
    _, (cell,) = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    return cell


@given(st.text('a1=+-@;,\t\r\n "', min_size=1, max_size=8))
@example("x;=1+1")
@example("a\rb")
def test_no_spreadsheet_finds_a_formula_and_no_letter_is_lost(name):
    cell = written(name)
    assert not any(part.lstrip(" ").startswith(tuple("=+-@")) for part in re.split("[;\t\n]", cell))
    assert cell.replace("'", "") == name


def test_numbers_and_plain_names_stay_as_they_are():
    assert [written(value) for value in (-1.5, "a-ha", "AC/DC")] == ["-1.5", "a-ha", "AC/DC"]


def make_list(name="Air", kinds=("artist",)):
    because = [Reason(kind, "id", name, 1.0) for kind in kinds]
    return [
        Recommendation(rank, f"#{rank}", name, 1 / rank, False, because, name) for rank in (1, 2)
    ]


@pytest.fixture(scope="module")
def homeless(tmp_path_factory):
    """A folder for lists, of which no record can be kept."""
    folder = tmp_path_factory.mktemp("lists")
    (folder / "file").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "file"))
        yield folder


@given(st.text('a =;,\r\n"é', max_size=5), st.lists(st.sampled_from(REASON_KINDS), max_size=3))
def test_our_own_list_is_replaced_without_a_record(homeless, name, kinds):
    for suffix in ("csv", "parquet", "jspf") * 2:
        save_list(make_list(name, kinds), homeless / f"own.{suffix}", name)


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("csv", "by Air\n", "by Air,great\n"),
        ("csv", "by Air\n", "by Air\nbuy these\n"),
        ("csv", "by Air\n", "by Air\nann,,,Mine,,,,\n"),
        ("csv", "more by Air", "my note"),
        ("csv", ",1,", ",2,"),
        ("csv", "0.5", "good"),
        ("jspf", '"track"', '"note": "mine",\n  "track"'),
        ("jspf", "more by Air", "my note"),
        ("jspf", '"track": [', '"track": [{"title": "Mine"},'),
    ],
)
def test_an_edit_shows_in_the_form_of_a_list_without_a_record(homeless, suffix, old, new):
    save_list(make_list(), path := homeless / f"edited.{suffix}", "ann", force=True)
    path.write_text(edited := path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match="--force"):
        save_list(make_list(), path)
    assert path.read_text() == edited


def test_an_empty_result_has_the_columns_of_a_full_one():
    full = ResultList(make_list()).to_frame()
    assert ResultList(make_list(), Recommendation).to_frame().equals(full)
    assert ResultList(of=Recommendation).to_frame().schema == full.schema
