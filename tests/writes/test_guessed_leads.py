"""A load that reads only its own users' plays still corrects other users' guessed leads."""

import json

import graphrec
from tests.samples import write_table


def test_another_users_load_names_the_lead(tmp_path):
    scrobbles = [
        {"time": 1_700_000_001 + 300 * at, "track": {"artists": ["Ada", "Bo"], "title": title}}
        for at, title in enumerate(["Tide", "Shore"])
    ]
    (maloja := tmp_path / "maloja.json").write_text(json.dumps({"scrobbles": scrobbles}))
    with graphrec.open(tmp_path / "graph.lbug") as graph:
        graph.load(maloja, user="me")
        for user, artist, titles in (("ann", "Ada", ["Shore"]), ("bob", "Bo", ["Tide", "Shore"])):
            rows = [(user, artist, title) for title in titles]
            graph.load(write_table(tmp_path / f"{user}.csv", "user,artist,track", rows))
        graph.store.verify()
        listening = graph.listening()
    assert set(listening.song_plays.filter(user="me")["song"]) == {"name:ada/shore", "name:bo/tide"}
    assert "name:ada/tide" not in set(listening.songs["id"])
