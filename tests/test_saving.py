import csv
import io
import re

from hypothesis import example, given
from hypothesis import strategies as st

from graphrec.saving import write_csv


def written(value):
    stream = io.StringIO(newline="")
    write_csv(stream, ["name"], [[value]])
    _, (cell,) = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    return cell


@given(st.text('a1=+-@;,\t\n "', min_size=1, max_size=8))
@example("x;=1+1")
def test_no_spreadsheet_finds_a_formula_and_no_letter_is_lost(name):
    cell = written(name)
    assert not any(part.lstrip(" ").startswith(tuple("=+-@")) for part in re.split("[;\t\n]", cell))
    assert cell.replace("'", "") == name


def test_numbers_and_plain_names_stay_as_they_are():
    assert [written(value) for value in (-1.5, "a-ha", "AC/DC")] == ["-1.5", "a-ha", "AC/DC"]
