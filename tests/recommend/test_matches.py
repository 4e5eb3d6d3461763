import json

import pytest

import graphrec
from graphrec.errors import NotFoundError, SettingError
from tests.samples import write_table

SONGS = ["Salt", "Low Tide", "Harbour", "Gull", "Rope"]
OTHER_SONGS = [f"Not {title}" for title in SONGS]
MBIDS = [f"0000000{n}-0000-4000-8000-000000000000" for n in (1, 2)]
# The listener's artist and songs, the crowd's, and whether the match is sure.
CASES = [
    ("BIGBANG", ["Blue"], "Big Bang", [None], True),
    ("Ash & Elm", ["Bark"], "The Ash and Elm", ["Leaf"], True),
    ("Glas Otter", ["Weir", "Reed (Live)"], "Glass Otter", ["weir", "Reed"], True),
    ("밤배", ["Dawn", "Noon", "Dusk"], "Night Ferry", ["Dawn", "Noon", "Dusk"], True),
    ("Paper Lanterns", ["Glow"], "Paper Lantern", ["Wick"], False),
    ("Cover Club", ["Red", "Tan", "Jet"], "Moth Lamp", ["Red", "Tan", "Jet"], False),
    ("Kites", SONGS, "The Kites", OTHER_SONGS, False),
    ("René", ["Un"], "Rene", ["Deux"], False),  # their MBIDs differ
    ("M.O.S.S.", ["Damp"], "Moss", ["Wet"], False),  # there is a Möss too
]


def write_files(folder):
    mbids = dict(zip(("René", "Rene"), MBIDS, strict=True))
    crowd = [(name, song) for _, _, name, songs, _ in CASES for song in songs]
    crowd += [("Möss", "Dry"), ("Air", "Intro"), ("Various Artists", "Mix")]
    rows = [(user, name, name, song, mbids.get(name), 1) for user in "ab" for name, song in crowd]
    own = [
        (name, song, 20 - at) for at, (name, songs, *_) in enumerate(CASES) for song in songs[:1]
    ]
    own += [(name, song, 1) for name, songs, *_ in CASES for song in songs[1:]]
    own += [("Air", "Intro", 10), ("Quartz", "Intro", 1)]
    mine = [("me", name, song, mbids.get(name), plays) for name, song, plays in own]
    return (
        write_table(folder / "crowd.csv", "user,artist_id,artist,song,artist_mbid,plays", rows),
        write_table(folder / "mine.csv", "user,artist,song,artist_mbid,plays", mine),
    )


def test_matches_are_listed_and_only_the_sure_ones_merged(graph, tmp_path):
    crowd, mine = write_files(tmp_path)
    graph.load(crowd)
    for dry_run in (True, False, False):  # the listener's own artists never count as others'
        matched = graph.load(mine, dry_run=dry_run).matched["me"]
        assert (matched["known_plays"], matched["plays"], matched["artists"]) == (10, 164, 11)

    report = graph.matches("me")
    assert report.share == matched["share"] == 10 / 164 and not report.merged
    plays = [artist.plays for artist in report.unmatched]
    assert plays == sorted(plays, reverse=True)
    best = {a.name: [(m.name, m.sure) for m in a.matches[:1]] for a in report.unmatched}
    assert best == {own: [(name, sure)] for own, _, name, _, sure in CASES} | {"Quartz": []}

    revision = graph.store.state().revision
    after = graph.matches("me", apply=True)
    assert graph.matches("me", apply=True).merged == []
    assert graph.store.state().revision == revision + 1
    assert {artist.name for artist in after.merged} == {case[0] for case in CASES if case[4]}
    assert (after.plays, after.known_plays) == (164, 10 + sum(a.plays for a in after.merged))
    assert graph.load(mine).matched["me"]["share"] == after.share
    assert graph.search("artist", "밤배")[0].name == "Night Ferry"
    assert graph.hide("a", "glas otter")
    with pytest.raises(NotFoundError, match="no user 'you'"):
        graph.matches("you")


def test_a_load_points_to_the_command(run_main, tmp_path):
    db, (crowd, mine) = tmp_path / "graph", write_files(tmp_path)
    with graphrec.open(db) as graph:
        assert graph.load(mine, dry_run=True).matched["me"]["share"] == 0
        graph.load(crowd)
    code, _, err = run_main("load", mine, "--db", db)
    assert code == 0 and "10 of 164 (6%). `graphrec matches me`" in err
    with graphrec.open(db, read_only=True) as graph, pytest.raises(SettingError, match="read-only"):
        graph.matches("me", apply=True)
    code, out, err = run_main("matches", "me", "--apply", "--json", "--db", db)
    assert code == 0 and "BIGBANG is now part of Big Bang." in err
    assert len(json.loads(out)["unmatched"]) == 6


def test_a_title_of_many_of_the_listeners_own_artists_is_no_evidence(tmp_path):
    names = ["Air", "Birch", "Cove", "Dune", "Elm", "Fjord"]
    rows = [("me", name, song) for name in names for song in SONGS] + [("a", "Air", "Salt")]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "all.csv", "user,artist,song", rows))
        assert [artist.matches for artist in graph.matches("me").unmatched] == [[]] * 5
