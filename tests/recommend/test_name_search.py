import pytest

import graphrec
from graphrec.errors import SettingError
from graphrec.runtime.progress import collect_notices
from graphrec.store import catalogue
from tests.samples import write_table

LISTENERS = {"The Kites": 5, "Kites": 2, "Kites Aloft": 6, "Paper Kites": 7, "Kytes": 8, "!!!": 2}
LISTENERS |= {"R.A.M.": 2, "Rama": 3, "Björn": 2, "Anna Bjorn": 4, "???": 3, "Low Tide": 2}


def load_crowd(graph, folder):
    rows = [
        (f"u{user}", f"a{number}", name, "low tide" if name == "Rama" else "Sång")
        for number, (name, listeners) in enumerate(LISTENERS.items())
        for user in range(listeners)
    ]
    graph.load(write_table(folder / "crowd.csv", "user,artist_id,artist,song", rows))


def test_a_search_and_a_command_take_a_name_alike(graph, tmp_path):
    load_crowd(graph, tmp_path)
    found = [match.name for match in graph.search("artist", "kites", 5)]
    assert found == ["The Kites", "Kites", "Kites Aloft", "Paper Kites", "Kytes"]
    assert graph.search("artist", "the ki")[0].name == "The Kites"
    assert [match.score for match in graph.search("artist", "", 3)] == [8, 7, 6]
    assert graph.search("song", "bjorn - sang")[0].id == graph.search("song", "Björn - Sång")[0].id
    assert graph.search("user", "U3")[0].id == "u3"
    typed = {"Kites": "Kites", "KITES": "The Kites", "ram": "R.A.M.", "bjorn": "Björn"}
    for text, name in (typed | {"! ! !": "!!!", "a7": "Rama", "id:a7": "Rama"}).items():
        assert graph.search("artist", text)[0].name == name
        graph.cache.clear()  # as in a command of its own
        offered = graph.recommend(like=text, model="popular", n=50)
        missing = LISTENERS.keys() - {item.name for item in offered}
        assert missing == ({"Kites", "The Kites"} if "Kites" in name else {name})
    graph.hide("u7", "KITES")
    assert graph.listening().hides["artist"].to_list() == ["a0"]
    with pytest.raises(SettingError, match="could be"):
        graph.merge_artists("Rama", "k.i.t.e.s")


def test_a_build_on_the_way_does_not_repeat_a_notice(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        load_crowd(graph, tmp_path)
        with collect_notices() as notices:
            graph.similar("artist", "KITES", model="item")
    assert sum("The Kites" in text for text in notices) == 1


def test_a_few_lists_for_exact_names_read_no_catalogue(tmp_path, monkeypatch):
    with graphrec.open(tmp_path / "graph") as graph:
        load_crowd(graph, tmp_path)
        monkeypatch.delattr(catalogue, "read_entries")
        likes = ["Björn", "low tide", "Kites - Sång", "id:a4"]
        found = graph.recommend(like=likes, model="popular", level="song", n=50)
        assert graph.recommend(like=likes, model="popular", level="song", n=50) == found
    missing = LISTENERS.keys() - {item.artist for item in found}
    assert missing == {"Björn", "Rama", "Kites", "The Kites", "Kytes"}
