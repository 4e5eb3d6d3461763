import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.names import name_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Björk", "BJO\u0308RK"),
        ("Straße", "STRASSE"),
        ("Jay‐Z", "jay-z"),
        ("Rock ’n´ Roll", "Rock 'n` Roll"),
        ("“12″", '"12"'),
        ("And… So", "And... So"),
        (" A\u00a0 B\u200b", "a b"),
        ("ＡＢＣ", "abc"),
        ("Ash, Oak", "Ash Oak"),
    ],
)
def test_spellings_of_one_name(one, other):
    assert name_key(one) == name_key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("Bo", "Bø"), ("!!!", "???"), ("007", "7"), (",", ",,")]
)
def test_different_names(one, other):
    assert name_key(one) != name_key(other)


@given(st.text())
def test_unicode_form_never_matters(text):
    assert name_key(unicodedata.normalize("NFD", text)) == name_key(text)
