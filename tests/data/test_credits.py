import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.names import GUEST_HINT, bare_title, is_placeholder, lead_artist

PLACEHOLDERS = "Various Artists|VARIOUS  ARTISTS|V.A.|[unknown]|<Unknown>|[Unknown Artist]|群星"
BANDS = "Unknown Mortal Orchestra|The Unknown|Various Production|[spunge]|Data|Anonymous 4|Vas|()"


def test_placeholders_and_bands_with_like_names():
    assert all(map(is_placeholder, [*PLACEHOLDERS.split("|"), "Unbekannter Künstler", "[data]"]))
    assert not any(map(is_placeholder, BANDS.split("|")))


@pytest.mark.parametrize(
    "guests",
    [
        " feat. Bo",
        " Feat Bo & Cy",
        " ft.Bo",
        "  FT Bo ft. Cy",
        " featuring Bo, Cy",
        ", feat. Bo",
        " - feat. Bo",
        " (feat. Bo)",
        " [Ft. Bo (UK)]",
        "（feat. Bo）",
    ],
)
def test_guests_are_left_out(guests):
    for name in ("Ada", "Ash, Oak & Elm", "Maroon 5", "Little Feat"):
        assert lead_artist(name + guests) == bare_title(name + guests) == name


@pytest.mark.parametrize(
    "text",
    [
        "Ada & Bo",
        "Ada, Bo",
        "Little Feat & Friends",
        "Little Feat with Ada",
        "Horse Feathers",
        "Daft Punk",
        "10 Ft. Ganja Plant",
        "Ft. Worth Blues",
        "Tide (Live at Ft. Worth)",
        "Some Feat of Strength",
        "(feat. Bo)",
    ],
)
def test_other_names_stay_whole(text):
    assert lead_artist(text) == bare_title(text) == text


@pytest.mark.parametrize(
    ("title", "bare"),
    [
        ("Tide (feat. Bo) (Live)", "Tide (Live)"),
        ("Tide (Remix) [feat. Bo]", "Tide (Remix)"),
        ("Tide feat. Bo (Remix)", "Tide (Remix)"),
        ("Tide (Remix feat. Bo)", "Tide (Remix)"),
        ("Tide (feat. Bo - Live)", "Tide (Live)"),
        ("Tide ft. Jay-Bo - Live", "Tide - Live"),
    ],
)
def test_a_version_stays_in_the_title(title, bare):
    assert bare_title(title) == bare


@given(st.lists(st.sampled_from(["a", " ", "feat.", "Ft ", "(", ")", " - ", "é"])).map("".join))
def test_a_name_is_never_emptied_and_the_hint_misses_no_guest(text):
    for shorten in (lead_artist, bare_title):
        if shorten(text) != text:
            assert shorten(text).strip()
            assert pl.Series([text]).str.contains(GUEST_HINT).item()
