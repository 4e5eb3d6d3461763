"""Generated events of members."""

from graphrec.data.events import Event

START = 1_700_000_007


def listens(*plays):
    return {"listens": [{"artist": a, "song": s, "time": START + at} for a, s, at in plays]}


def item(artist, song=None, **rest):
    return {"id": None, "artist": artist, "song": song, **rest}


def draw_events(draw, count):
    """Events of ann and bob, with retries, songs on repeat, and items that are gone."""
    events, played = [], [("Air", "One", 0)]
    for number in range(1, count + 1):
        user, other = draw.sample(["ann", "bob"], 2)
        artist, song, at = draw.choice(played)
        new = [
            (draw.choice(["Air", "Low", "Elm"]), draw.choice(["One", "Two"]), 200 * step)
            for step in range(len(played), len(played) + draw.randint(1, 3))
        ]
        named = artist, draw.choice([song, None])
        kind, body = draw.choice(
            [
                *[("listens", listens(*new))] * 3,
                ("listens", listens((artist, song, at))),
                ("delete", item(artist, song, time=START + at)),
                ("mark", item(*named, mark=draw.choice(["love", "hide", None]))),
                ("know", item(*named, known=draw.random() < 0.6)),
                (draw.choice(["friend", "unfriend"]), {}),
            ]
        )
        played += new if body == listens(*new) else []
        events.append(Event(number, user, kind, body, other if "friend" in kind else None))
    return events
