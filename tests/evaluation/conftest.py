import polars as pl
import pytest

from graphrec.data.tables import table
from graphrec.demo import community


def with_own_tags(listening):
    """Every user tags their artists, so that a holdout has tags to take along."""
    own = listening.artist_plays.join(
        listening.taggings.sort("artist", "count").unique("artist", keep="first"), on="artist"
    ).select("user", "artist", "tag", count=1)
    return listening.replace(taggings=pl.concat([listening.taggings, table("taggings", own)]))


@pytest.fixture(scope="session")
def town():
    return with_own_tags(community(users=240))


@pytest.fixture(scope="session")
def village():
    return with_own_tags(community(users=24))


@pytest.fixture
def write(tmp_path):
    def written(name, *lines):
        path = tmp_path / name
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return written


@pytest.fixture
def village_csv(village, tmp_path):
    path = tmp_path / "village.csv"
    village.artist_plays.rename({"artist": "artist_id"}).write_csv(path)
    return path
