import pytest

import graphrec
from graphrec.demo import community
from tests.samples import write_table
from tests.web.serving import ODD_IDS, served


@pytest.fixture(scope="session")
def demo_db(tmp_path_factory):
    db = tmp_path_factory.mktemp("web-demo") / "graph.lbug"
    with graphrec.open(db) as graph:
        graph.add(community())
        graph.build("auto:lessons=0", "user", "item", "geo", "friends")
        graph.build("user", level="song")
    return db


@pytest.fixture(scope="session")
def demo(demo_db):
    with served(demo_db) as client:
        yield client


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """Each odd id is a user and an artist. The users are a ring of friends with no places."""
    folder = tmp_path_factory.mktemp("web-odd")
    ring = list(zip(ODD_IDS, ODD_IDS[1:] + ODD_IDS[:1], strict=True))
    listens = [(user, key, key) for user, other in ring for key in (user, other, "shared")]
    with graphrec.open(folder / "graph.lbug") as graph:
        graph.load(
            write_table(folder / "listens.csv", "user,artist_id,artist", listens),
            write_table(folder / "friends.csv", "user,friend", ring),
        )
        graph.build("user", "item")
    with served(folder / "graph.lbug") as client:
        yield client
