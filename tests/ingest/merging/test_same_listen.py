"""The same listen from two sources is one listen, and two real plays stay two."""

from collections import Counter
from itertools import permutations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphrec.data.tables import Listening
from graphrec.errors import InputError
from graphrec.ingest.merging import merge
from graphrec.ingest.merging.edits import merge_artists, without_user
from graphrec.store.derived import count_skips
from tests.ingest.merging.loads import MIDNIGHT, NOON, backup, in_turn, listens, load, part, plays

EXTENDED, ACCOUNT, HOUR = "spotify-extended", "spotify-account", 3600


def heard(source, *rows, artist="Ada", song="One", user="me", **values):
    """Each row is a time in seconds after noon, or a dict of such a time and other columns."""
    shared = {"user": user, "artist": artist, "song": song} | values
    rows = [shared | (row if isinstance(row, dict) else {"time": row}) for row in rows]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    for row in rows:
        row |= {name: NOON + row[name] for name in ("time", "began") if name in row}
    cells = [tuple(map(row.get, columns)) for row in rows]
    return listens(" ".join(columns), *cells, source=source)


def settle(*parts):
    """The one graph that these give at once, in turn either way, and when loaded again."""
    graph = load(*parts).listening
    for order in (parts, parts[::-1]) if len(parts) > 1 else ():
        assert in_turn(*order).equals(graph)
    for one in parts:
        again = load(one, into=graph)
        assert again.listening.equals(graph)
        assert again.stored == 0 or one.table == "private_spans"
    return graph


def count(graph):
    return graph.artist_plays["plays"].sum()


def names(graph):
    return sorted(graph.artists["name"])


def offline(*starts):
    return heard(EXTENDED, *({"time": 9001, "began": start} for start in starts), seconds=200)


CASES = {
    "an exporter drops the seconds": (1, heard("lastfm", 0), heard("lastfm", 17)),
    "a table drops them": (1, heard("table", 0), heard("table", 59)),
    "the next minute": (2, heard("lastfm", 60), heard("lastfm", 17)),
    "a short song twice in a minute": (2, heard("lastfm", 0, 35), heard("lastfm", 0)),
    "a long track": (1, heard(EXTENDED, 1381, seconds=1380), heard("lastfm", 1)),
    "a long track by the minute": (1, heard(ACCOUNT, 4020, seconds=4000), heard("koito", 50)),
    "a pause": (1, heard(EXTENDED, 801, seconds=200), heard("pano", 1)),
    "a scrobble of the end": (1, heard(EXTENDED, 201, seconds=200), heard("maloja", 203)),
    "a scrobble after the end": (2, heard(EXTENDED, 201, seconds=200), heard("lastfm", 500)),
    "a second apart": (1, heard("maloja", 1, 2, 4)),
    "repeats do not chain": (3, heard("maloja", *range(1, 42, 10))),
    "a table's own rows": (2, heard("table", 1, 2)),
    "Spotify's repeated row": (
        1,
        heard(EXTENDED, 58, 61, seconds=200),
        heard(ACCOUNT, 0, 60, seconds=200),
    ),
    "lengths that differ": (
        2,
        heard(ACCOUNT, {"time": 0, "seconds": 200}, {"time": 0, "seconds": 41}),
        heard(EXTENDED, {"time": 5, "seconds": 200}, {"time": 46, "seconds": 41}),
    ),
    "offline": (
        3,
        offline(1, 201, 401),
        heard("lastfm", 1, 201),
        heard(ACCOUNT, 9000, seconds=200),
    ),
    "offline and scrobbled late": (1, offline(1), heard("lastfm", 8801)),
    "two services in turn": (
        2,
        heard(EXTENDED, 201, seconds=200),
        heard("apple", 301, seconds=200),
    ),
    "a service and its scrobble": (1, heard("youtube", 1), heard("pano", 9)),
    "a log read in its zone": (
        1,
        heard("rockbox", 2 * HOUR + 1),
        heard("rockbox", 1, utc_offset=2 * HOUR),
        heard("lastfm", 1),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_plays_of_one_song(case):
    total, *parts = CASES[case]
    assert count(settle(*parts)) == total


def test_a_scrobble_before_another_song_was_not_paused():
    spotify = heard(EXTENDED, {"time": 401, "song": "Two"}, 601, seconds=200)
    assert plays(in_turn(spotify, heard("lastfm", 1)), "song")["me", "name:ada/one"] == 2


@pytest.mark.parametrize(
    ("artist", "repeats"), [("Ada", 2), ("Various Artists", 1), ("Ada & Bo", 2)]
)
def test_a_long_pause_in_a_history_that_is_scrobbled(artist, repeats):
    starts, ends = [1, 5 * HOUR][:repeats], [5 * HOUR - 1, 5 * HOUR + 200][:repeats]
    spotify = heard(EXTENDED, {"time": 1, "song": "Two"}, *ends, seconds=200, artist=artist)
    graph = load(spotify, heard("lastfm", {"time": -199, "song": "Two"}, *starts)).listening
    assert (names(graph), count(graph)) == (["Ada"], 1 + repeats)


def test_an_earlier_scrobble_is_no_pause_if_the_source_lacks_the_plays_around_it():
    spotify = heard(EXTENDED, {"time": 1, "song": "Two"}, 5 * HOUR, seconds=200)
    assert count(in_turn(spotify, heard("lastfm", HOUR + 1))) == 3


@pytest.mark.parametrize(("lag", "total"), [(200, 2), (0, 3)], ids=["its end", "its start too"])
def test_a_pause_comes_between_scrobblers_only_if_one_stamps_the_end(lag, total):
    starts = heard("lastfm", {"time": 1, "song": "Two"}, 201)
    others = heard("pano", {"time": 1 + lag, "song": "Two"}, 5 * HOUR)
    assert count(settle(starts, others)) == total


@pytest.mark.parametrize(("stamps_ends", "total"), [(True, 13), (False, 14)])
def test_a_pause_among_tracks_too_short_to_show_which_end_is_stamped(stamps_ends, total):
    now, starts, others = 1, [], []
    for number, length in enumerate([200] * 6 + [40] * 6):
        starts.append({"time": now, "song": f"Song {number}"})
        others.append(starts[-1] | {"time": now + length * stamps_ends})
        now += length
    parts = heard("lastfm", *starts, now), heard("listenbrainz", *others, now + 2 * HOUR)
    assert count(load(*parts).listening) == total


def test_no_pause_between_scrobblers_spans_another_listen():
    starts = heard("lastfm", {"time": 1, "song": "Two"}, 201)
    ends = heard("pano", {"time": 201, "song": "Two"}, {"time": HOUR, "song": "Three"}, 5 * HOUR)
    assert count(load(starts, ends).listening) == 4


@pytest.mark.parametrize(("seed", "ending"), [(0, EXTENDED), (1, ACCOUNT), (2, "listenbrainz")])
def test_pauses_and_repeats_under_other_credits_and_titles(seed, ending):
    random, now, number, starts, ends = Random(seed), 1, 0, [], []
    for _ in range(200):
        number = random.choice([number, random.randrange(12)])
        row, length = {"artist": f"Band {number}", "song": f"Song {number}"}, 100 + 20 * number
        starts.append(row | {"time": now})
        now += length + random.choice([0, 0, 0, 0, 0, 300, 5000])
        other = [{}, {"artist": "Various Artists"}, {"song": f"Song {number} - 2011 Remaster"}]
        time = now // 60 * 60 if ending == ACCOUNT else now
        ends.append(row | other[number % 3] | {"time": time, "seconds": length})
        now += random.choice([0, 0, 0, 40_000])
    graph = in_turn(*random.sample([heard("lastfm", *starts), heard(ending, *ends)], 2))
    assert plays(graph) == Counter(("me", f"name:{row['artist'].lower()}") for row in starts)


def test_repeats_under_two_credits_pair_in_their_order():
    spotify = heard(EXTENDED, 201, 401, 601, seconds=200, artist="Various Artists")
    graph = in_turn(spotify, heard("listenbrainz", 201, 401, 601))
    assert plays(graph) == {("me", "name:ada"): 3}


@pytest.mark.parametrize(
    ("title", "total"),
    [
        ("One - 2011 Remaster", 1),
        ("One (with Bo) [Remastered 2009]", 1),
        ("One - Live", 2),
        ("One - Live at the Pier / Remastered", 2),
    ],
)
def test_a_scrobbler_may_drop_the_edition_from_a_title(title, total):
    assert count(in_turn(heard(EXTENDED, 201, seconds=200, song=title), heard("pano", 1))) == total


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"song": "One - Live"}, {"song": "One (Live)"}),
        ({"song": "Mr. One & Two!"}, {"song": "Mr One and Two"}),
        ({"artist": "Adá", "song": "Óne"}, {"artist": "Ada", "song": "One"}),
    ],
)
def test_sources_may_differ_in_accents_and_marks(ours, theirs):
    assert (
        count(settle(heard(EXTENDED, 201, seconds=200, **ours), heard("pano", 99, **theirs))) == 1
    )


def test_loading_again_keeps_one_of_a_users_two_spellings():
    spotify = heard(EXTENDED, 201, seconds=200, artist="Various Artists")
    spellings = heard("lastfm", 1, {"time": 901, "artist": "ADA"})
    graph = load(spotify, spellings).listening
    assert load(spotify, into=graph).listening.equals(graph)


def test_a_log_that_is_read_in_another_zone_moves():
    graph = in_turn(*(heard("rockbox", 1 - k * HOUR, utc_offset=k * HOUR) for k in (2, 3)))
    assert graph.listens["time"].to_list() == [NOON + 1 - 3 * HOUR]


@pytest.mark.parametrize(("local", "number"), [(NOON + 1, 3), (MIDNIGHT, 1), (MIDNIGHT + HOUR, 1)])
def test_a_table_that_is_read_in_its_zone_adds_no_count(local, number):
    plain = heard("table", local - NOON, plays=number)
    zoned = heard("table", local - NOON - HOUR, plays=number, utc_offset=HOUR)
    for graph in (in_turn(plain, zoned), in_turn(zoned, plain)):
        assert graph.listens.select("time", "plays").rows() == [(local - HOUR, number)]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (heard("lastfm", 1), heard(EXTENDED, 501, seconds=200, artist="Various Artists")),
        (heard("lastfm", 1), heard(EXTENDED, 202, seconds=200, artist="DJ Moss")),
        (heard("lastfm", 1, album="Mix"), heard(EXTENDED, 501, artist="DJ Moss", album="MIX")),
        (heard(EXTENDED, 201, seconds=200), heard("lastfm", 30, artist="Ada & Bo")),
        (heard("lastfm", 17), heard("lastfm", 0, artist="Ada Bo")),
    ],
)
def test_the_better_credit_stands_and_the_other_leaves_nothing(better, worse):
    graph = settle(better, worse)
    assert plays(graph) == {("me", "name:ada"): 1}
    assert (names(graph), graph.songs.height) == (["Ada"], 1)
    for one, other in permutations([in_turn(better), in_turn(worse)]):
        assert merge(one, backup(other)).listening.equals(graph)


def test_a_guess_among_sorted_artists_gives_way():
    guess = heard("maloja", 9, artist="Abe", credit="Abe\x1fAda")
    for order in permutations([guess, heard(EXTENDED, 201, seconds=200)]):
        graph = in_turn(*order, guess)
        assert (names(graph), count(graph)) == (["Ada"], 1)


@pytest.mark.parametrize(
    ("credit", "expected"), [("Ada", {"Ada": 2}), ("Abe & Ada", {"Abe": 1, "Abe & Ada": 1})]
)
def test_a_guess_that_proved_wrong_gives_way_in_all_plays_of_the_song(credit, expected):
    guess = heard("maloja", 9, 9 * HOUR, artist="Abe", credit="Abe\x1fAda")
    graph = in_turn(guess, heard(EXTENDED, 201, seconds=200, artist=credit))
    assert plays(graph) == {("me", f"name:{name.lower()}"): n for name, n in expected.items()}
    assert load(guess, into=graph).stored == 0


@pytest.mark.parametrize(
    "other",
    [
        heard("lastfm", 201, artist="Bo"),
        heard("lastfm", 1, artist="Bo", album="Covers"),
        heard("lastfm", 1, artist="Bo", song="Two"),
        heard("lastfm", 1, artist="Bo", user="you"),
        heard("lastfm", 1, {"time": 201, "artist": "Ada & Bo"}),
    ],
)
def test_other_songs_of_that_title_stay(other):
    graph = load(heard(EXTENDED, 201, seconds=200, album="Shore"), other).listening
    assert (count(graph), graph.artists.height) == (2, 2)


def test_a_displaced_credit_stays_for_those_who_play_it():
    graph = in_turn(
        heard("lastfm", 1, artist="Ada & Bo", user="you"),
        heard("lastfm", 1, artist="Ada & Bo"),
        heard(EXTENDED, 201, seconds=200),
        counts="add",
    )
    assert plays(graph) == {("me", "name:ada"): 1, ("you", "name:ada & bo"): 1}


def history(number, first=1):
    return [{"time": first + 250 * n, "song": f"Song {n}"} for n in range(number)]


def shifted(rows, seconds):
    return [row | {"time": row["time"] + seconds} for row in rows]


@pytest.mark.parametrize(("source", "hours"), [("rockbox", 5.5), ("table", -8), ("lastfm", 1)])
def test_a_whole_source_in_another_zone(source, hours):
    rows = history(12)
    local = shifted(rows, int(hours * HOUR))
    if source == "lastfm":
        local = [row | {"time": row["time"] // 60 * 60} for row in local]
    graph = settle(heard("lastfm", *rows), heard(source, *local))
    assert count(graph) == 12


def test_a_zone_with_summer_time_outlasts_a_merge_of_artists():
    winter, summer = history(14), history(12, first=10_000_001)
    rare = [{"time": -900, "artist": "Bo"}]
    local = shifted(winter + rare, 2 * HOUR) + shifted(summer, 3 * HOUR)
    graph = in_turn(
        heard("lastfm", *winter, *summer, *rare, {"time": -9000, "artist": "Bo!"}),
        heard("rockbox", *local),
    )
    assert count(graph) == count(merge_artists(graph, "name:bo", "name:bo!")) == 28


@pytest.mark.parametrize(("again", "others"), [(4, 0), (12, 30)])
def test_music_that_is_played_again_hours_later_is_no_zone(again, others):
    rows = history(again)
    apart = [row | {"artist": "Bo"} for row in history(others, first=20_001)]
    elsewhere = [row | {"artist": "Cy"} for row in shifted(apart, 9000)]
    parts = heard("lastfm", *rows, *apart), heard("rockbox", *shifted(rows, 2 * HOUR), *elsewhere)
    assert count(load(*parts).listening) == 2 * (again + others)


def loop(songs, gap, turns):
    return [{"time": 1 + gap * n, "song": f"Song {n % songs}"} for n in turns]


def rounds(days, hour=0):
    return [row for day in days for row in shifted(history(12), (24 * day + hour) * HOUR)]


def other_music(artist, first):
    return [row | {"artist": artist} for row in history(30, first)]


HABITS = {
    "a loop goes on elsewhere": (loop(7, 300, range(75)), loop(7, 300, range(75, 300))),
    "an album, then its loop": (loop(12, 300, range(12)), loop(12, 300, range(12, 36))),
    "a loop, then the album": (loop(12, 300, range(24)), loop(12, 300, range(24, 36))),
    "mornings and evenings": (rounds(range(5)), rounds(range(5), 10)),
    "devices on different days": (rounds([0, 2, 4], 11), rounds([1, 3, 5])),
    "once a week": (rounds([0, 7, 14]), rounds([0, 7, 14], 3)),
    "one ends as the other begins": (
        other_music("Bo", -900_000) + history(12),
        shifted(history(12), 9 * HOUR) + other_music("Cy", 900_000),
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_is_no_zone(habit):
    first, second = HABITS[habit]
    graph = load(heard("lastfm", *first), heard("rockbox", *second)).listening
    assert count(graph) == len(first) + len(second)


ROUTINES = {
    "every morning": rounds(range(6)),
    "of three songs": [row for day in range(9) for row in shifted(history(3), day * 24 * HOUR)],
    "a loop of an hour": loop(12, 300, range(48)),
}


@pytest.mark.parametrize(
    ("routine", "local", "utc"),
    [
        ("every morning", "rockbox", "lastfm"),
        ("of three songs", "table", "table"),
        ("a loop of an hour", "deezer", "pano"),
    ],
)
def test_a_routine_with_no_zone_stops_the_load_until_one_is_given(routine, local, utc):
    rows = ROUTINES[routine]
    log, other = heard(local, *shifted(rows, 2 * HOUR), zone_unknown=True), heard(utc, *rows)
    for order in permutations([log, other]):
        with pytest.raises(InputError, match=r"state no zone.*--timezone"):
            in_turn(*order)
    graph = in_turn(log, heard(local, *rows, utc_offset=2 * HOUR), other, log)
    assert count(graph) == len(rows)


@pytest.mark.parametrize(("songs", "length"), [(12, {}), (1, {"seconds": 250})])
def test_no_zone_beside_a_scrobbler_of_ends_stops_the_load(songs, length):
    rows = [row for day in range(6) for row in shifted(history(songs), day * 24 * HOUR)]
    log = heard("rockbox", *shifted(rows, 2 * HOUR), zone_unknown=True)
    with pytest.raises(InputError, match="--timezone"):
        load(log, heard("listenbrainz", *shifted(rows, 250), **length))


def test_times_with_no_zone_load_where_they_leave_no_doubt():
    rows = rounds(range(6))
    for hours, total in ((0, 72), (2.2, 144)):
        log = heard("rockbox", *shifted(rows, int(hours * HOUR)), zone_unknown=True)
        assert count(load(log, heard("lastfm", *rows)).listening) == total
    log = heard("rockbox", *shifted(history(12), 2 * HOUR), zone_unknown=True)
    assert count(load(log, heard("lastfm", *history(12))).listening) == 12


def test_a_loop_of_an_hour_is_no_summer_time():
    parts = (
        heard("lastfm", *loop(12, 300, range(48))),
        heard("pano", *loop(12, 300, range(24, 72))),
    )
    assert count(load(*parts).listening) == 72


def test_another_service_is_in_no_zone():
    rows = history(12)
    parts = heard("apple", *rows), heard("youtube", *shifted(rows, 2 * HOUR))
    assert count(load(*parts).listening) == 24


@pytest.mark.parametrize(
    "rows",
    [
        loop(20, 300, range(100)),
        [row for day in range(8) for row in shifted(history(12), day * 24 * HOUR + 311 * day**2)],
    ],
    ids=["a loop", "one album at any time"],
)
def test_music_that_is_repeated_can_still_be_in_another_zone(rows):
    parts = heard("lastfm", *rows), heard("rockbox", *shifted(rows, 2 * HOUR))
    assert count(load(*parts).listening) == len(rows)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([0, -3.5, 9]))
def test_a_day_that_four_sources_report_in_their_own_ways(seed, hours):
    random, now, truth, rows = Random(seed), 7, {}, {EXTENDED: [], ACCOUNT: [], 1: [], 2: []}
    for _ in range(60):
        number = random.randrange(12)
        artist, song, length = f"Band {number % 3}", f"Song {number}", 70 + 130 * number
        start = now + random.choice([0, 0, 1, 2000])
        now, row = start + length, {"artist": artist, "song": song}
        truth[artist] = truth.get(artist, 0) + 1
        album_artist = {"artist": "Various Artists"} if number == 4 else {}
        rows[EXTENDED].append(row | album_artist | {"time": now, "seconds": length})
        rows[ACCOUNT].append(rows[EXTENDED][-1] | {"time": now // 60 * 60})
        rows[1] += [row | {"time": start + late} for late in range(random.choice([1, 1, 2]))]
        rows[2].append(row | {"time": start // 60 * 60 + int(hours * HOUR)})
    parts = [heard(s if s in (EXTENDED, ACCOUNT) else "lastfm", *rows[s]) for s in rows]
    graph = in_turn(*random.sample(parts, 4))
    assert plays(graph) == {("me", f"name:{name.lower()}"): n for name, n in truth.items()}


def private(start, end):
    row = ("me", NOON + start, NOON + start, NOON + end)
    return part("private_spans", "user earliest start end", row, source=EXTENDED)


@pytest.mark.parametrize(
    ("source", "stays"),
    [("pano", 0), ("koito", 0), ("apple", 1), ("youtube", 1), ("deezer", 1)],
)
def test_only_scrobblers_can_hold_a_private_play(source, stays):
    assert count(in_turn(heard(source, 1), private(0, 200))) == stays


def test_a_private_play_is_found_in_a_source_of_another_zone():
    rows = history(12)
    local = shifted([*rows, {"time": 5001, "artist": "Secret"}], 3 * HOUR)
    spotify = heard(EXTENDED, *shifted(rows, 200), seconds=200), private(5000, 5200)
    for first, second in permutations([spotify, [heard("lastfm", *local)]]):
        graph = load(*second, into=load(*first).listening).listening
        assert (names(graph), count(graph)) == (["Ada"], 12)


def skips(graph):
    return {(user, artist): n for user, artist, n in count_skips(graph.skips).iter_rows()}


def test_skips_are_kept_once_and_make_no_play():
    graph = settle(
        heard(EXTENDED, 3, 9, {"time": 12, "song": "Two"}, seconds=3, skipped=True),
        heard(ACCOUNT, 0, {"time": 0, "song": "Two"}, 600, seconds=3, skipped=True),
        heard("rockbox", 5 * HOUR, skipped=True),
        heard("rockbox", 3 * HOUR, skipped=True, utc_offset=2 * HOUR),
    )
    assert skips(graph) == {("me", "name:ada"): 5}
    assert count(graph) == graph.listens.height == graph.songs.height == 0
    assert merge(graph, backup(graph)).listening.equals(graph)
    assert without_user(graph, "me").equals(Listening())


def test_a_skipped_artist_joins_a_later_crowd():
    crowd = listens("user artist_id artist plays", ("2", "7", "Ada", 5), origin="hetrec")
    graph = settle(heard(EXTENDED, 3, skipped=True), crowd)
    assert (skips(graph), plays(graph)) == ({("me", "7"): 1}, {("2", "7"): 5})


def test_a_private_skip_leaves_no_trace():
    account = heard(ACCOUNT, {"time": 0, "artist": "Secret"}, 120, seconds=4, skipped=True)
    graph = settle(account, private(50, 54))
    assert (names(graph), skips(graph)) == (["Ada"], {("me", "name:ada"): 1})
