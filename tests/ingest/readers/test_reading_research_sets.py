"""The research sets. Rows written here are made up, in each set's layout."""

import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import read

ANN, BOB = "a" * 40, "b" * 40
MBID = "01234567-89ab-cdef-0123-456789abcdef"
HETREC = {
    "artists.dat": 'id\tname\turl\tpictureURL\r\n1\t"Odd" Bob\tu\t\r\n2\tMø\tu\tp\r\n',
    "readme.txt": "userID\tartistID\n",
    "tags.dat": "tagID\ttagValue\r\n5\tespañol\r\n".encode("latin-1"),
    "user_artists.dat": "userID\tartistID\tweight\r\n7\t1\t30\r\n",
    "user_friends.dat": "userID\tfriendID\r\n7\t8\r\n8\t7\r\n",
    "user_taggedartists-timestamps.dat": "userID\tartistID\ttagID\ttimestamp\r\n7\t1\t5\t9\r\n",
    "user_taggedartists.dat": "userID\tartistID\ttagID\tday\tmonth\tyear\r\n"
    "7\t1\t5\t1\t4\t2009\r\n7\t99\t5\t1\t4\t2009\r\n",
}


def tables(batch):
    return {part.table: part.rows for part in batch.parts}


def test_hetrec_as_downloaded(load, zipped):
    batch = load(zipped(HETREC), strict=True, user="me")
    assert {name: rows.rows() for name, rows in tables(batch).items()} == {
        "artists": [("1", '"Odd" Bob'), ("2", "Mø")],
        "listens": [("7", "1", 30)],
        "friendships": [("7", "8"), ("8", "7")],
        "tags": [("7", "1", "español")],
    }
    assert batch.skipped == {"unknown artist": 1}
    assert {part.origin for part in batch.parts} == {"hetrec"}


def test_hetrec_files_may_be_named_one_by_one(write):
    paths = {name: write(content, name) for name, content in HETREC.items() if ".dat" in name}
    assert len(read(list(paths.values())).parts) == 4
    with pytest.raises(InputError, match=r"with tags\.dat"):
        read([paths["user_taggedartists.dat"]])
    with pytest.raises(InputError, match="nothing to load"):
        read([paths["tags.dat"]])


def test_the_real_hetrec(load, shared_data):
    batch = load(shared_data / "hetrec-lastfm", strict=True)
    rows = tables(batch)
    assert (rows["listens"]["user"].n_unique(), rows["artists"].height) == (1892, 17632)
    assert (rows["listens"]["plays"].sum(), rows["friendships"].height) == (69_183_975, 2 * 12717)
    assert batch.skipped == {"unknown artist": 1538}
    assert all(name.count('"') for id_, name in rows["artists"].rows() if id_ in ("1686", "2906"))


@pytest.mark.parametrize(
    ("folder", "origin", "rows"),
    [
        ("msd-challenge-526", "taste-profile", [7345, 7093]),
        ("lastfm-360k-head", "lastfm-360k", [10000, 1000]),
        ("lastfm-1k-head", "lastfm-1k", [5000]),
    ],
)
def test_the_other_real_sets_are_read_whole(load, shared_data, folder, origin, rows):
    batch = load(shared_data / folder, strict=True)
    assert [(part.origin, part.rows.height) for part in batch.parts] == [(origin, n) for n in rows]


def test_taste_profile_with_names(load):
    batch = load(f"cut short\n{ANN}\tSOAAA12\t3\n{ANN}\tSOBBB12\n{BOB}\tSOAAA12\t1")
    assert batch.rows == [(ANN, "SOAAA12", 3), (BOB, "SOAAA12", 1)]
    assert batch.bad == [(1, "broken row"), (3, "broken row")]
    names = load('TRA1<SEP>SOAAA12<SEP>Air<SEP>"One, Two\nTRA2<SEP>SOBBB12<SEP>Air<SEP>\n')
    assert names.rows == [("SOAAA12", '"One, Two', "Air"), ("SOBBB12", None, "Air")]


@pytest.mark.parametrize("name", ['odd "bob" band', '"odd ""bob"" band"'])
def test_lastfm_360k_original_and_resaved(load, name):
    batch = load(f'{ANN}\t\t{name}\t9\nsep 20, 2008\t\tair\t1\n{BOB}\t{MBID}\t"heroes"\t2\n')
    assert batch.rows == [(ANN, 'odd "bob" band', None, 9), (BOB, '"heroes"', MBID, 2)]
    assert batch.bad == [(2, "broken row")]


@pytest.mark.parametrize(
    "content",
    [
        f"{ANN}\tf\t22\tKorea, Republic of\tFeb 1, 2007\n{BOB}\t\t\t\tFeb 1, 2007\n",
        f"#id\tgender\tage\tcountry\tregistered\n{ANN}\tf\t22\tKorea, Republic of\t\nx\t\t\t\t\n",
    ],
)
def test_profiles_give_a_country_and_nothing_else(load, content):
    batch = load(content, strict=True)
    assert (batch.rows, batch.skipped) == ([(ANN, "KR")], {"no known place": 1})


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_damaged_or_overlong_row_of_a_research_set_costs_only_itself(load, encoding):
    names = ["Björk".encode(), b"Bj\xf6rk", b"x" * 501]
    rows = b"".join(ANN.encode() + b"\t\t" + name + b"\t1\n" for name in names)
    batch = load(rows, encoding=encoding)
    assert batch.rows == [(ANN, "Björk", 1)]
    assert batch.bad == [(2, "unreadable text"), (3, "text over 500 characters")]


@pytest.mark.parametrize("saved", ["latin-1", "utf-8"])
def test_hetrec_tags_ignore_the_encoding_option(load, zipped, saved):
    files = HETREC | {"tags.dat": "tagID\ttagValue\n5\tespañol\n".encode(saved)}
    assert tables(load(zipped(files), encoding="cp1251"))["tags"]["tag"].to_list() == ["español"]


def test_lastfm_1k(load):
    row = f'user_000009\t2009-05-04T23:08:57Z\t{MBID}\tAir\t\t"Twelve\n'
    batch = load(row + "user_000009\t2009-05-04T23:08:57Z\n" + row)
    assert batch.rows == [("user_000009", "Air", MBID, '"Twelve', 1241478537)] * 2
    assert batch.bad == [(2, "broken row")]


TWEET_HEADER = (
    "tweet_id\ttweet_tweetId\ttweet_userId\ttweet_artistId\ttweet_trackId\ttweet_datetime\t"
    "tweet_weekday\ttweet_longitude\ttweet_latitude"
)
TWEET = "1\t900\t7\t20\t30\t2012-02-09 00:18:35\t3\t139.5\t35.25"


@pytest.mark.parametrize("headed", [True, False])
def test_mmtd_has_longitude_first(load, zipped, headed):
    files = {
        "a": ["artist_id\tartist_mbid\tartist_name", f"20\t{MBID}\tAir"],
        "b": ["track_id\ttrack_title\ttrack_artistId", "30\t1999\t20"],
        "c": [TWEET_HEADER, TWEET],
    }
    batch = load(zipped({name: "\n".join(rows[not headed :]) for name, rows in files.items()}))
    assert batch.rows == [
        ("20", "Air", MBID),
        ("30", "1999", "20"),
        ("7", "20", "30", 1328746715, 35.25, 139.5),
    ]
    assert {part.origin for part in batch.parts} == {"mmtd"}


def test_mmtd_reads_the_same_after_a_spreadsheet(load, zipped):
    tweet = TWEET.replace("2012-02-09 00:18:35", "40948.75").replace("\t7\t", "\t7.0\t")
    files = {
        "a.csv": 'track_id,track_title,track_artistId\n30,"One, Two",20\n',
        "b.csv": f"Tweets\n{TWEET_HEADER}\n{tweet}\n".replace("\t", ";"),
    }
    batch = load(zipped(files), strict=True)
    assert batch.rows == [("30", "One, Two", "20"), ("7", "20", "30", 1328810400, 35.25, 139.5)]
    assert {part.origin for part in batch.parts} == {"mmtd"}


def test_a_csv_with_the_header_of_a_set_stays_ones_own(load, zipped):
    files = HETREC | {"mine.csv": "userID,artistID,weight\nme,1,5\n"}
    origins = [part.origin for part in load(zipped(files)).parts if part.table == "listens"]
    assert origins == [None, "hetrec"]


def test_a_table_with_no_header_is_not_taken_for_mmtd_tracks(load):
    with pytest.raises(InputError, match="header"):
        load("7\tAir\t20\n")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_mmtd_joined(load, end):
    padding = "\tx" * 277
    lines = [
        f"{TWEET_HEADER}\tartist_name\ttrack_title\tcountry\tstate\tcontinent{padding}",
        f"{TWEET}\tAir\r\tAlone\tJP\tTokyo\tAS{padding}",
        f"{TWEET}\tAir\tNULL\tNULL\tNULL\tNULL{padding}",
    ]
    rows = load(end.join(lines) + end, strict=True).parts[0].rows
    assert rows.select("artist", "song", "latitude", "country", "state").rows() == [
        ("Air", "Alone", 35.25, "JP", "Tokyo"),
        ("Air", None, 35.25, None, None),
    ]


def test_musicmicro(load, zipped):
    listens = (
        "twitter-id\tuser-id\tmonth\tweekday\tlongitude\tlatitude\tcountry-id\tcity-id\t"
        "artist-id\ttrack-id\n900\t7\t11\t2\t139.5\t35.25\t0\t4\t20\t30\t\n"
    )
    files = {
        "artist_mapping.txt": "artist-id\tartist\n20\tAir\n",
        "city_mapping.txt": "city-id\tcity\n4\tTokyo\n",
        "country_mapping.txt": "country-id\tcountry\n0\tJP\n",
        "listening_data.txt": listens,
        "track_mapping.txt": "track-id\ttrack\n30\tAlone\n",
    }
    heard = ("7", "20", "30", 35.25, 139.5)
    assert load(zipped(files), strict=True).rows == [("20", "Air"), (*heard, "JP"), ("30", "Alone")]
    assert load(listens).rows == [heard]
    as_csv = {name: text.replace("\t", ",") for name, text in files.items()}
    assert load(zipped(as_csv), strict=True).rows[1] == (*heard, "JP")


def test_lfm_1b(load, zipped):
    files = {
        "LFM-1b_LEs.txt": "1\t2\t3\t4\t1385212958\n",
        "LFM-1b_albums.txt": "4\tAn Album\t2\n",
        "LFM-1b_artists.txt": '2\t"Air\n',
        "LFM-1b_tracks.txt": "4\tAlone\t2\n",
        "LFM-1b_artist_genres_allmusic.txt": "311\t4\n",
        "LFM-1b_UGP_noPC_allmusic.txt": "user_id\trock\tcountry\tjazz\n1\t5\t0\t2\n",
        "LFM-1b_users.txt": "user_id\tcountry\tage\tgender\tplaycount\tregistered_unixtime\n"
        "1\tNO\t30\tf\t99\t1185212958\n",
    }
    batch = load(zipped(files), strict=True)
    assert batch.rows == [
        ("1", "2", "4", 1385212958),
        ("2", '"Air'),
        ("4", "Alone", "2"),
        ("1", "NO"),
    ]
    assert {part.origin for part in batch.parts} == {"lfm-1b"}


def test_lfm_2b(load, zipped):
    files = {
        "albums.tsv": "album_id\talbum_name\tartist_name\n5\tMoon\tAir\n",
        "events.tsv": "user_id\ttrack_id\talbum_id\ttimestamp\n1\t4\t5\t2013-11-23 13:22:38\n",
        "tracks.tsv": 'track_id\tartist_name\ttrack_name\n4\tAir\t"Alone"\n',
        "users.tsv": "user_id\tcountry\tage\tgender\tcreation_time\n1\tNO\t30\tf\t2007-01-01\n",
    }
    batch = load(zipped(files), strict=True, timezone="Asia/Tokyo")
    assert batch.rows == [("1", "4", 1385212958), ("4", '"Alone"', "Air"), ("1", "NO")]
    assert {part.origin for part in batch.parts} == {"lfm-2b"}


def test_lfm_2b_keeps_times_that_a_spreadsheet_made_day_numbers(load):
    batch = load("user_id\ttrack_id\talbum_id\ttimestamp\n1\t10\t5\t45244.75\n")
    assert batch.column("time") == [1_699_984_800]
