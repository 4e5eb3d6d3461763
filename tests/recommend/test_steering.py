"""Likes, unlikes, tags, recent listens, the library, loves and hidden songs."""

import shutil
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrec
from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Vocabulary
from graphrec.errors import DataError, NotFoundError, SettingError
from graphrec.models.item_filter import ItemFilter
from graphrec.recommend.steering import Steering
from graphrec.recommend.tagging import choose_tags, is_kind_of, tag_key
from graphrec.runtime.arguments import as_moment
from graphrec.runtime.progress import collect_notices
from tests.audio_files import write_audio
from tests.samples import ids, run_json, write_table
from tests.web.serving import served

AUTO = "auto:lessons=0,factors=0"
MODELS = [AUTO, "user", "item"]
SCENES = ("Rock", "Jazz", "Folk")
OLD, NEW = "2020-01-05 10:{:02}:00", "2024-06-01 10:{:02}:00"


def fill(graph, folder):
    """Three scenes of 12 artists and 6 fans. `me` played much rock once, and a little jazz since.

    `both` plays rock and jazz. Lately, `turned` plays Jazz 0 far more than their old Rock 0.
    """
    heard = [
        (f"{scene}-fan-{fan}", f"{scene} {number}", f"{scene} tune {number}.{song}")
        for scene in SCENES
        for fan in range(6)
        for number in range(12)
        for song in range(2)
        if (number + fan) % 4 or number < 2
    ]
    heard += [("both", f"{s} {n}", f"{s} tune {n}.0") for s in SCENES[:2] for n in range(2)]
    timed = [("me", "Rock", n % 5, OLD.format(5 * n)) for n in range(10)]
    timed += [("me", "Jazz", 0, NEW.format(0)), ("me", "Jazz", 1, NEW.format(9))]
    timed += [("turned", "Rock", 0, OLD.format(5 * n)) for n in range(10)]
    timed += [("turned", "Jazz" if n else "Rock", 0, NEW.format(9 * n)) for n in range(4)]
    listens = [(user, f"{s} {n}", f"{s} tune {n}.0", time) for user, s, n, time in timed]
    tags = [
        (f"{s}-fan-{fan}", f"{s} {n}", s.lower())
        for s in SCENES
        for n in range(12)
        for fan in "012"
    ]
    tags += [("both", "Rock 6", "jazz"), ("both", "Rock 6", "dull")]
    listed = [("Folk 3", "Sea-Shanty"), ("Folk 4", "sea shanty"), ("Jazz 5", "punk folk")]
    graph.load(
        write_table(folder / "crowd.csv", "user,artist,song", heard),
        write_table(folder / "listens.csv", "user,artist,song,time", listens),
        write_table(folder / "tags.csv", "user,artist,tag", tags),
        write_table(folder / "my_tags.csv", "artist,tag", listed),
    )
    for artist, title, genre in (
        ("Rock 7", "Rock tune 7.0", "Deep Surf"),
        ("Rock 0", "Rock rarity", None),
        ("Unheard Rockers", "Debut", "Rock"),
        ("Unheard Choir", "Psalm", "Choral"),
    ):
        write_audio(folder / "music" / f"{title}.flac", artist, title, genre=genre)
    graph.library_scan(folder / "music")
    graph.build("user", "item")
    graph.build("item", level="song")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    with graphrec.open(folder / "graph") as graph:
        fill(graph, folder)
        graph.build(AUTO)
        yield graph


@pytest.fixture
def copy(scenes, tmp_path):
    with graphrec.open(shutil.copy(scenes.store.name, tmp_path / "copy")) as graph:
        yield graph


def names(found):
    return [item.name for item in found]


def count_scenes(found):
    for item in found:
        assert item.because
        assert sum(why.contribution for why in item.because) == pytest.approx(item.score)
    return Counter(name.split()[0] for name in names(found))


@pytest.mark.parametrize("model", MODELS)
def test_likes_weigh_as_much_as_a_history(scenes, model):
    for likes in (["Folk 0"], ["Folk 0", "Folk 1", "Folk 2"]):
        found = scenes.recommend("me", like=likes, model=model, n=8)
        assert count_scenes(found)["Folk"] == 4 and not set(likes) & set(names(found))


def test_a_like_that_nobody_has_heard_counts_by_its_tags_or_its_artist(scenes):
    with collect_notices() as notices:
        found = scenes.recommend("Folk-fan-0", like="Unheard Rockers", model="item", n=4)
    assert count_scenes(found) == {"Rock": 2, "Folk": 2} and "by their tags" in notices[0]
    (song,) = scenes.recommend(like="Rock rarity", model="item", level="song", n=1)
    assert (song.artist, song.fallback) == ("Rock 0", False)


def test_in_a_list_of_artists_a_liked_song_stands_for_its_artist(scenes):
    by_song, by_artist = (
        scenes.recommend("me", like=like, model="item") for like in ("Folk tune 0.1", "Folk 0")
    )
    assert by_song == by_artist


def test_a_like_keeps_its_half_of_a_list_that_leans_to_the_long_tail(copy, tmp_path):
    rows = [(f"fan {fan}", f"Hit {n}") for fan in range(40) for n in range(8)]
    rows += [(f"odd {fan}", f"Rare {n}") for fan in range(2) for n in range(8)]
    copy.load(write_table(tmp_path / "plays.csv", "user,artist", [*rows, ("new", "Rare 0")]))
    found = copy.recommend("new", like="Hit 0", discover=1, model="item", n=6)
    assert count_scenes(found) == {"Hit": 3, "Rare": 3}
    assert found[0].explanation() == "close to Hit 0"  # which they do not play


@pytest.mark.parametrize("model", MODELS)
def test_an_unlike_goes_and_takes_its_scene_down(scenes, model):
    for unliked, other in (("Rock", "Jazz"), ("Jazz", "Rock")):
        found = scenes.recommend("both", unlike=f"{unliked} 5", model=model, n=20)
        assert count_scenes(found[:6]) == {other: 6}
        assert f"{unliked} 5" not in names(found) and f"{unliked} 4" in names(found)


def test_an_unliked_artist_takes_their_songs_along(scenes):
    found = scenes.recommend("both", unlike="Rock 5", model="item", level="song", n=200)
    assert count_scenes(found[:6]) == {"Jazz": 6}
    assert {"Rock 5", "Rock 4"} & {item.artist for item in found} == {"Rock 4"}


@pytest.mark.parametrize("model", [*MODELS, "popular"])
def test_tags_choose_and_fill_the_list(scenes, model):
    def ask(**steering):
        return scenes.recommend("me", model=model, **steering)

    assert count_scenes(ask(tag="JAZZ", n=50)) == {"Jazz": 10}  # and not Rock 6
    assert count_scenes(found := ask(tag="folk")) == {"Folk": 10}  # to which no listener leads
    assert all("tagged folk" in item.explanation() for item in found)
    assert set(count_scenes(ask(not_tag=["jazz", "folk"], n=50))) == {"Rock"}
    assert "Rock 6" in names(ask(not_tag="jazz", n=50))
    assert {"Jazz 4", "Jazz 5"} & set(names(ask(not_tag="folk", n=50))) == {"Jazz 4"}
    with collect_notices() as notices:
        assert sorted(names(ask(tag=["seashanty", "surf"]))) == ["Folk 3", "Folk 4", "Rock 7"]
        assert not ask(tag="dull")
    assert notices[0] == "The filters leave 3 new artists." and "stray" in notices[1]
    assert names(ask(tag="rock", not_tag="surf", in_library=True)) == ["Unheard Rockers"]


def test_a_short_list_reaches_past_all_that_a_tag_leaves_out(copy, tmp_path):
    loud = [f"Loud {n}" for n in range(70)]
    rows = [(fan, artist) for fan in ("one", "two") for artist in loud]
    rows += [("two", "Quiet"), ("new", "Loud 0")]
    copy.load(
        write_table(tmp_path / "plays.csv", "user,artist", rows),
        write_table(tmp_path / "tags.csv", "artist,tag", [(artist, "loud") for artist in loud]),
    )
    for _ in range(3):  # later lists take another way
        assert names(copy.recommend("new", not_tag="loud", model="user", n=1)) == ["Quiet"]


def test_the_library_offers_what_nobody_has_heard(scenes):
    found = scenes.recommend("me", model="item", in_library=True)
    assert names(found) == ["Rock 7", "Unheard Rockers", "Unheard Choir"]
    assert [item.explanation() for item in found[1:]] == ["tagged rock", "tagged choral"]
    songs = scenes.recommend("me", model="item", level="song", in_library=True)
    assert names(songs) == ["Rock tune 7.0", "Rock rarity", "Debut", "Psalm"]
    assert names(scenes.recommend(tag="choral", model="item", level="song")) == ["Psalm"]


@pytest.mark.parametrize("model", MODELS)
def test_since_takes_taste_from_recent_listens(scenes, model):
    assert count_scenes(scenes.recommend("me", model=model, n=5))["Rock"] >= 4
    found = scenes.recommend("me", since="2024-01-01", model=model, n=50)
    assert count_scenes(found[:6]) == {"Jazz": 6}
    assert not {"Rock 0", "Rock 4", "Jazz 0"} & set(names(found))


def test_a_member_with_nothing_recent_brings_their_whole_history(scenes):
    with collect_notices() as notices:
        found = scenes.recommend(["me", "Folk-fan-0"], since="2024-01-01", model="item", n=4)
    assert count_scenes(found) == {"Jazz": 2, "Folk": 2}
    assert notices == ["Folk-fan-0 has no listens since then, so their whole history counts."]
    with pytest.raises(DataError, match="no listens of 'me' since"):
        scenes.recommend(["me", "turned"], since="30d", model="item")


def test_a_member_whom_only_tags_serve_has_their_turns(copy, tmp_path):
    copy.load(
        write_table(tmp_path / "plays.csv", "user,artist", [("alto", "Own Choir")]),
        write_table(tmp_path / "tags.csv", "artist,tag", [("Own Choir", "Choral")]),
    )
    found = copy.recommend(["alto", "both"], tag=["rock", "choral"], model="user", n=2)
    assert count_scenes(found) == {"Unheard": 1, "Rock": 1}
    assert "for alto; tagged choral" in [item.explanation().lower() for item in found]


def test_since_weighs_by_recent_plays(scenes):
    for since, first in (("2019-01-01", "Rock"), (date(2024, 1, 1), "Jazz")):
        assert count_scenes(scenes.recommend("turned", since=since, model=AUTO, n=1)) == {first: 1}


@pytest.mark.parametrize(
    ("asked", "error", "cause"),
    [
        ({"tag": "jaz"}, NotFoundError, "no tag 'jaz'. Closest: 'jazz'"),
        ({"tag": "jazz", "not_tag": "Jazz"}, SettingError, "both asked for and left out"),
        ({"like": "Folk 1", "unlike": "folk 1"}, SettingError, "both liked and unliked"),
        ({"since": "30d"}, DataError, "The last was on 2024-06-01"),
        ({"since": "30d", "user": "both"}, DataError, "needs listens with times"),
        ({"since": "30d", "user": None, "like": "Folk 1"}, SettingError, "needs a user"),
        ({"since": "2999-01-01"}, SettingError, "in the future"),
        ({"since": "99999999999d"}, SettingError, "takes a date"),
        ({"since": 30}, SettingError, "takes a date"),
        ({"in_library": "yes"}, SettingError, "True or False"),
        ({"country": "DE"}, SettingError, "either a user"),
    ],
)
def test_a_refusal_names_its_cause(scenes, asked, error, cause):
    with pytest.raises(error, match=cause):
        scenes.recommend(**{"user": "me", "model": "item"} | asked)


STEERED = [
    {"tag": "folk", "unlike": "Folk 5"},
    {"not_tag": "jazz", "since": "2024-01-01"},
    {"in_library": True, "level": "song"},
    {"level": "song", "n": 60},
]


@pytest.fixture(scope="module")
def marked(scenes, tmp_path_factory):
    with graphrec.open(shutil.copy(scenes.store.name, tmp_path_factory.mktemp("marked"))) as graph:
        graph.love("me", "Folk 0")
        graph.love("me", "Jazz tune 9.0")
        graph.hide("me", "Rock tune 7.0")
        graph.hide("me", "Rock 8")
        yield graph


def test_batches_and_neo4j_give_the_same_lists(marked, neo4j_db):
    with graphrec.open(neo4j_db) as other:
        other.add(marked.listening())
        for asked in STEERED:
            batch = marked.recommend_all(model="item", **asked)
            assert ("both" in batch["user"]) == ("since" not in asked)
            found = ids(marked.recommend("me", model="item", **asked))
            assert found and found == batch.filter(user="me")["id"].to_list()
            assert found == ids(other.recommend("me", model="item", **asked))
        assert (other.hidden("me"), other.loved("me")) == (marked.hidden("me"), marked.loved("me"))
        assert other.check().whole
        for graph in (marked, other):
            graph.build("user")
            rows = graph.saved_cypher("recommendations", listener="me", n=100)
            offered = {row["artist"] for row in rows}
            assert "Rock 7" in offered and not {"Folk 0", "Jazz 9", "Rock 8"} & offered


def test_saved_queries_of_friends_leave_out_what_is_loved(copy):
    def offered():
        favourites = copy.saved_cypher("friends-favourites", listener="me", n=50)
        (*_, chosen) = copy.saved_cypher("why-this-artist", listener="me")[0]["path"]["nodes"]
        return {row["artist"] for row in favourites}, chosen["name"]

    copy.friend("me", "Folk-fan-0")
    before, chosen = offered()
    copy.love("me", chosen)
    copy.love("me", "Folk tune 2.0")
    after, next_chosen = offered()
    assert after == before - {chosen, "Folk 2"} and "Folk 2" in before and next_chosen != chosen


def test_a_love_counts_at_once(copy):
    builds = copy.store.state().models
    assert copy.love("both", "Folk 0") and not copy.love("both", "folk 0")
    for model in MODELS:
        found = copy.recommend("both", model=model, n=50)
        assert "Folk 0" not in names(found)
        assert not any(item.fallback for item in found if item.name.startswith("Folk"))
    profile = Steering().steer_profile(Profile("both", {"played": 7}, loved=["loved"]))
    assert profile.plays["loved"] > profile.plays["played"]
    assert copy.store.state().models == builds
    assert copy.hide("both", "Folk 0") and not copy.loved("both")
    assert count_scenes(copy.recommend("both", model=AUTO))["Folk"] == 0


def test_an_undo_takes_what_was_marked_and_not_its_namesake(copy, tmp_path):
    rows = [("cover fan", "Cover Band", title) for title in ("Rock tune 1.0", "Rock 2")]
    copy.load(write_table(tmp_path / "covers.csv", "user,artist,song", rows))
    assert copy.hide("me", "Cover Band - Rock tune 1.0") and copy.love("me", "Rock 2", level="song")
    assert copy.unhide("me", "rock tune 1.0") and copy.unlove("me", "Rock 2")
    assert not (copy.hidden("me") or copy.loved("me") or copy.unlove("me", "Rock 2"))


def test_marks_outlast_a_merge_and_a_backup_and_go_with_their_user(marked, tmp_path):
    def listed(graph):
        return [[(i.artist, i.name) for i in ask("me")] for ask in (graph.hidden, graph.loved)]

    songs = names(marked.recommend("me", model="popular", level="song", n=200))
    assert "Rock tune 7.1" in songs
    assert not {"Rock tune 7.0", "Rock tune 8.0", "Jazz tune 9.0"} & set(songs)
    assert "Jazz 9" not in names(marked.recommend("me", model="popular", n=50))

    marked.export(tmp_path / "backup")
    with graphrec.open(tmp_path / "restored") as graph:
        graph.load(tmp_path / "backup")
        assert graph.listening().equals(marked.listening())
        for keep, drop in (("Rock 9", "Rock 7"), ("Folk 1", "Folk 0"), ("Jazz 8", "Jazz 9")):
            graph.merge_artists(keep, drop)
        assert listed(graph) == [
            [(None, "Rock 8"), ("Rock 9", "Rock tune 7.0")],
            [(None, "Folk 1"), ("Jazz 8", "Jazz tune 9.0")],
        ]
        assert graph.unhide("me", "Rock tune 7.0", level="song") and len(graph.hidden("me")) == 1
        graph.forget("me")
        assert not graph.cypher("MATCH ()-[r:LOVES|HIDES]->() RETURN r") and graph.check().whole


def test_the_command_and_the_api_steer_as_the_library_does(marked):
    asked = {"like": "Folk 2", "unlike": "Jazz 5", "not_tag": "surf", "since": "2024-01-01"}
    expected = ids(marked.recommend("me", model="item", **asked))
    words = [f"--{name.replace('_', '-')}={value}" for name, value in asked.items()]
    printed = run_json("recommend", "me", "-m", "item", *words, db=marked.store.name)
    assert [item["id"] for item in printed] == expected
    hidden = run_json("hide", "me", db=marked.store.name)
    assert [item["name"] for item in hidden] == ["Rock 8", "Rock tune 7.0"]
    with served(marked.store.name) as client:
        answer = client.get("/api/users/me/recommendations", params=asked | {"model": "item"})
        assert [item["id"] for item in answer.json()] == expected
        assert "-fan-" not in client.get("/api/recommendations?user=me&like=Folk 2").text
        assert client.get("/api/users/me/hidden").json() == hidden
        assert "no tag" in client.get("/api/users/me/recommendations?tag=x").json()["detail"]
        assert client.get("/api/users/fan/loved").json() == {"detail": "There is no user 'fan'."}


@pytest.mark.parametrize(
    ("counts", "listed", "genres", "kept"),
    [
        ({"rock": 64, "indie": 16, "jazz": 2}, {}, {}, {"rock", "indie"}),
        ({"rock": 2, "jazz": 1}, {}, {}, {"rock"}),
        ({"rock": 1, "Hip-Hop": 1}, {}, {}, {"rock", "hiphop"}),
        ({"rock": 64, "jazz": 1}, {}, {"jazz": 1}, {"rock", "jazz"}),
        ({"rock": 9, "piano": 1}, {}, {"rock": 8}, {"rock", "piano"}),
        ({"rock": 64, "jazz": 1, "piano": 1}, {"piano": 1}, {}, {"rock", "piano"}),
    ],
)
def test_which_tags_describe_an_artist(counts, listed, genres, kept):
    assert set(choose_tags(counts, listed, genres)) == kept


def test_the_ways_to_write_and_in_a_tag_are_one():
    assert len(set(map(tag_key, ["R&B", "r'n'b", "RnB", "R and B"]))) == 1


def test_a_kind_ends_in_the_whole_words_of_its_tag():
    assert is_kind_of("Nu-Metal", "metal") and is_kind_of("old school hip hop", "hiphop")
    assert not is_kind_of("metal ballads", "metal") and not is_kind_of("trap", "rap")


def test_a_moment_is_a_date_or_an_age():
    assert as_moment(" 1970-01-02 ", "") == as_moment("1970-01-02T02:00+02:00", "") == 86_400
    for text in ("2024", "2024-01", "2024/1/1", "Jan 2024", "1 January 2024", "Jan 1, 2024"):
        assert as_moment(text, "") == as_moment(date(2024, 1, 1), "")
    for text in ("01/02/2024", "1.2.24", "30", "30s", "30ms", "202412"):
        with pytest.raises(SettingError, match="takes a date"):
            as_moment(text, "")
    for age in ("14d", "2W", "2 weeks", "2 wks ago", "336h", "0.47mo", timedelta(14)):
        moment = datetime.fromtimestamp(as_moment(age, ""), UTC)
        assert (datetime.now(UTC) - moment).days == 14


SETS = st.frozensets(st.sampled_from("abcde"))
FILTERS = st.builds(ItemFilter, st.none() | SETS, SETS)


@given(FILTERS, FILTERS)
def test_two_filters_admit_what_both_do(one, other):
    expected = [key in one and key in other for key in "abcd"]
    assert (one & other).mask(Vocabulary("abcd")).tolist() == expected
