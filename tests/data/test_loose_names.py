import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.names import loose_key, loose_keys


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("BIGBANG", "Big Bang"),
        ("The Kites", "Kites"),
        ("Kites, The", "the kites"),
        ("Ash & the Oaks", "Ash and The Oaks"),
        ("Ash + Oak", "Ash&Oak"),
        ("Björk", "BJORK"),
        ("Røyk Łąka", "Royk Laka"),
        ("R.E.M.", "rem"),
        ("Guns N’ Posies", "Guns'n'Posies"),
        ("Ελένη", "ΕΛΕΝΗ"),
        ("소녀 시대", "소녀시대"),
        ("! ! !", "The !!!"),
    ],
)
def test_loosely_equal_names(one, other):
    assert loose_key(one) == loose_key(other)


def test_names_of_marks_small_words_or_other_scripts_stay_apart():
    names = [
        "!!!",
        "???",
        "†††",
        "+/-",
        "❤️",
        "☀️",
        "The The",
        "The",
        "And",
        "Them",
        "M",
        "Band",
        "B",
    ]
    names += [
        "빅뱅",
        "소녀시대",
        "Кино",
        "Ария",
        "かき",
        "がき",
        "काम",
        "कम",
        "ไม้",
        "ไม่",
        "U2",
        "U",
    ]
    keys = [key for name in names for key in loose_keys(name)]
    assert all(keys)
    assert len(keys) == len(set(keys))


@given(st.lists(st.sampled_from(["The", "and", "&", "Ash", "Élm", "5", "빅"]), min_size=1))
def test_spacing_never_matters(words):
    assert loose_keys(" ".join(words)) & loose_keys("".join(words))
