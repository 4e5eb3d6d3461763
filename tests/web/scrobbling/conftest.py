import pytest

import graphrec
from tests.samples import write_table
from tests.web.scrobbling.players import Home, mbid
from tests.web.serving import served


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two people have heard the Crowd's songs, and only `loner` a secret one."""
    folder = tmp_path_factory.mktemp("scrobbling")
    rows = [(u, "Crowd", f"Hit {n}", mbid(n)) for u in ("one", "two") for n in range(1, 4)]
    rows.append(("loner", "Hermit", "Secret", mbid(99)))
    with graphrec.open(db := folder / "graph.lbug") as graph:
        graph.load(write_table(folder / "crowd.csv", "user,artist,song,song_mbid", rows))
    with served(db) as client:
        yield Home(db, client)


@pytest.fixture
def player(home, request):
    with home.connect(request.node.originalname.removeprefix("test_")) as client:
        yield client
