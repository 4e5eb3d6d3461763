"""Other people's models: passed as classes, or installed as packages."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request

import numpy as np
import pytest

import graphrec
from graphrec import models
from graphrec.community.public import PublicGraph
from graphrec.data.dataset import Dataset
from graphrec.demo import community
from graphrec.errors import NotBuiltError, SettingError
from graphrec.evaluation import evaluate, tune
from graphrec.geo.mixtures import components, degrees
from graphrec.models import Candidate, Fitted, Model, Reason
from graphrec.models.fitting import fit_model
from tests.models.outside import ENTRY_POINT, SOURCE, Careless, PureSvd
from tests.samples import GRAPHREC, ids, run, write_table

LISTENING = community(users=30)
USER = "listener-001"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("outside") / "graph"
    with graphrec.open(path) as graph:
        graph.add(LISTENING)
    return path


@pytest.fixture
def embedded(original, tmp_path):
    with graphrec.open(shutil.copy(original, tmp_path / "graph")) as graph:
        yield graph


def test_an_installed_package_is_built_evaluated_and_served(embedded, tmp_path):
    package, site, db = tmp_path / "package", tmp_path / "site", embedded.store.name
    package.mkdir()
    (package / "my_models.py").write_text(SOURCE.replace("puresvd", "installed"))
    (package / "pyproject.toml").write_text(
        '[project]\nname = "my-models"\nversion = "1"\n'
        + ENTRY_POINT.replace("puresvd", "installed")
    )
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, package]
    subprocess.run(pip, check=True)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}

    listed = json.loads(run("recommend", USER, "-m", "installed", "--json", db=db, env=env).stdout)
    assert [item["id"] for item in listed] == ids(embedded.recommend(USER, model=PureSvd))
    assert "installed" in run("evaluate", "-m", "installed", "--at", "5", db=db, env=env).stdout
    command = [*GRAPHREC, "serve", "--port", "0", "--db", db]
    # The server must not answer from the build of the release before.
    (site / "my_models.py").write_text(SOURCE.replace("= 16", "= 16\n# a new release"))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            assert "has changed" in server.stderr.readline()
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with urllib.request.urlopen(f"{url}api/users/{USER}/recommendations") as response:
                assert json.load(response) == listed
        finally:
            server.terminate()

    # This process lacks the package.
    assert "installed" in [status.model for status in embedded.stats().models]
    with PublicGraph(db) as public:
        assert [offer.name for offer in public.overview().models["artist"]] == [
            "puresvd",
            "popular",
        ]
    embedded.forget("listener-002")
    assert [status.model for status in embedded.stats().models] == ["puresvd"]


def test_a_careless_model_still_gives_a_sound_list(embedded):
    found = embedded.recommend(USER, model=Careless, n=12)
    assert len(set(ids(found)) - set(LISTENING.artist_plays.filter(user=USER)["artist"])) == 12
    assert [item.score for item in found] == sorted((item.score for item in found), reverse=True)
    assert not any(item.fallback for item in found)


@pytest.mark.parametrize("signals", [(), ("regions",), ("time",), ("coordinates",)])
def test_a_model_sees_only_the_places_and_times_that_it_declares(tmp_path, signals):
    seen = {}

    class Spy(Model):
        name = "not-geo"
        reads = frozenset(signals)

        def fit(self, data):
            seen["listen"] = data.listening.listens.row(0, named=True)
            return Fitted()

        def score(self, view, query):
            seen["profiles"] = [query.profile, *view.profiles(["ann"])]
            return []

    row = ("ann", "Air", 1_700_000_000, 52.5163, 13.3777)
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "l.csv", "user,artist,time,latitude,longitude", [row]))
        for ask in (
            lambda: graph.recommend("ann", model=Spy),
            lambda: graph.recommend_all(model=Spy),
        ):
            ask()
            listen, cell = seen["listen"], pytest.approx((52.55, 13.32), abs=0.01)
            assert (listen["time"] is not None) == ("time" in signals)
            assert (listen["country"] is not None) == ("regions" in signals)
            for profile in seen.pop("profiles"):
                assert bool(profile.regions) == ("regions" in signals)
                if "coordinates" in signals:
                    assert (listen["latitude"], listen["longitude"]) == cell
                    assert degrees(components(profile.mixture).reshape(-1, 5)[0, 1:4]) == cell
                else:
                    assert listen["latitude"] is listen["longitude"] is profile.mixture is None


def subclass(**members):
    return type("Mine", (Careless,), members)


def offering(candidate):
    return subclass(score=lambda *_: [candidate])


def scoring(transform):
    return subclass(
        needs_build=True,
        fit=lambda _, data: Fitted(arrays={"scores": transform(data.listeners)}),
        score=lambda _, view, query: view.top_items(view.arrays["scores"], query),
    )


def test_only_a_real_friend_is_named(embedded):
    friends = {key for pair in LISTENING.friendships.rows() if USER in pair for key in pair}
    friend, stranger = max(friends - {USER}), min(set(LISTENING.users["id"]) - friends)
    reasons = [Reason("friend", key, key, 0.5) for key in (friend, stranger)]
    item = embedded.recommend(USER, model="popular")[0].id
    (found,) = embedded.recommend(USER, model=offering(Candidate(item, 1.0, reasons)), n=1)
    assert friend in str(found.without_strangers()) and stranger not in str(
        found.without_strangers()
    )


def test_editing_the_data_harms_no_other_model():
    def fit(_, data):
        data.heard.data /= data.listeners[data.heard.indices]
        data.listeners[:] = 1
        return Fitted()

    after, alone = (
        evaluate(LISTENING, [*others, "item"], cutoffs=[10]) for others in ([subclass(fit=fit)], [])
    )
    assert after.results[1].metrics == alone.results[0].metrics


def test_a_query_cannot_edit_the_arrays_of_the_next(embedded):
    model = type(
        "Mine", (scoring(np.sqrt),), {"score": lambda _, view, __: view.arrays["scores"].fill(0)}
    )
    with pytest.raises(ValueError, match="read-only"):
        embedded.recommend(USER, model=model)


def test_negative_scores_rank_as_positive_ones_do():
    shifted = [scoring(lambda listeners, by=by: by - listeners) for by in (0, 1000)]
    low, high = (evaluate(LISTENING, [each], cutoffs=[10]).results[0].metrics for each in shifted)
    assert low == high and low["fallback@10"] == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_discovery_favours_the_rare_whatever_the_sign(embedded, sign):
    model = scoring(lambda listeners: np.full(len(listeners), sign))
    embedded.build(model)
    listeners = dict(LISTENING.artist_plays["artist"].value_counts().rows())
    found = [listeners[key] for key in ids(embedded.recommend(USER, model=model, discover=1, n=99))]
    assert found == sorted(found) and found[0] < found[-1]


def test_an_edited_class_is_built_again(embedded):
    def define(body):
        exec(
            SOURCE.replace("size = min(self.settings.factors,", body), names := {"__name__": "cell"}
        )
        return names["PureSvd"]

    def ask(body):
        found = embedded.recommend(USER, model=define(body))
        return ids(found), embedded.store.state().revision

    first, same, edited = map(ask, ("size = min(9,", "\n        size = min(9,", "size = min(2,"))
    assert first == same and first[0] != edited[0]
    with graphrec.open(embedded.store.name, read_only=True) as reader:
        assert ids(reader.recommend(USER, model=define("size = min(2,"))) == edited[0]
        with pytest.raises(NotBuiltError, match="built by other code"):
            reader.recommend(USER, model=define("size = min(3,"))


def test_a_subclass_of_ours_sees_no_exact_position():
    ours = type(models.parse("auto"))
    assert ours().visibility.exact and not type("Mine", (ours,), {})().visibility.exact


def test_settings_keep_their_capitals():
    class Options(models.Settings):
        K: int = 1
        path: str = ""

    models.resolve(subclass(settings_type=Options))
    assert models.parse("Mine:K=2,path=My/File").spec == "mine:K=2,path=My/File"
    assert models.parse("User:Score=GROW").spec == "user:score=grow"


def test_evaluation_names_ids_and_settings_that_do_not_exist():
    with pytest.raises(SettingError, match="such as 'Air'"):
        evaluate(LISTENING, [offering(Candidate("Air", 1.0))])
    with pytest.raises(SettingError, match="names 'z'"):
        tune(LISTENING, subclass(search_space=lambda _: {"z": (1, 2)}))
    for values in (3, "all", ()):
        with pytest.raises(SettingError, match="must list values for 'per_artist'"):
            tune(LISTENING, subclass(search_space=lambda _, v=values: {"per_artist": v}))


def test_wrong_settings_are_named():
    class Range(models.Settings):
        low: int

        def model_post_init(self, _):
            raise ValueError("low is above high")

    model = subclass(settings_type=Range)
    with pytest.raises(SettingError, match="needs the setting 'low'"):
        model()
    with pytest.raises(SettingError, match="mine: Value error, low is above high"):
        model(low=2)
    with pytest.raises(SettingError, match="by name, not as 2"):
        model(2)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (dict, "subclass"),
        (3, "subclass"),
        (Model, "lacks the method fit"),
        (subclass(name="item"), "another `name`"),
        (subclass(name="My Model"), "lower case"),
        (subclass(settings_type=dict), "subclass of graphrec.models.Settings"),
        (subclass(reads={"places"}), "any of: coordinates"),
        (subclass(__init__=lambda self, k=3: None), "settings_type"),
        (subclass(score=lambda *_: {"artist-001": 1.0}), "must give Candidates"),
        (subclass(score=lambda _, view, query: view.similar_to({}, query)), "fit lacks"),
        (subclass(score=lambda _, view, query: view.top_items([], query)), "gave no arrays"),
        (offering(Candidate(3, 1.0)), "ids as text"),
        (offering(Candidate("artist-001", np.nan)), "finite"),
        (offering(Candidate("artist-001", 1.0, "why")), "list of Reason"),
        (offering(Candidate("artist-001", 1.0, [Reason("neighbor", "x", "", 1)])), "neighbour"),
        (scoring(lambda listeners: listeners * np.nan), "not a number"),
        (subclass(needs_build=True, fit=lambda self, _: setattr(self, "p", 1)), "sets self.p"),
    ],
)
def test_a_wrong_model_is_named(embedded, model, words):
    with pytest.raises(SettingError, match=words):
        embedded.recommend(USER, model=model)


@pytest.mark.parametrize(
    ("fitted", "words"),
    [
        (None, "must give a Fitted"),
        (Fitted(item_edges={"item": np.eye(3)}), "must have the shape"),
        (Fitted(item_edges={"item": None}), "must have the shape"),
        (Fitted(user_edges={"user": np.eye(LISTENING.users.height) * np.nan}), "hold NaN"),
        (Fitted(item_edges=np.eye(3)), "`item_edges` of model mine must be a dict"),
        (Fitted(arrays={0: np.ones(3)}), "`arrays` of model mine must be a dict"),
        (Fitted(arrays={"weights": [1, 2]}), "NumPy array"),
        (Fitted(arrays={"items": np.ones(3)}), "'items': that is taken"),
    ],
)
def test_a_fit_that_cannot_be_stored_is_named(fitted, words):
    model = models.resolve(subclass(fit=lambda *_: fitted))
    with pytest.raises(SettingError, match=words):
        fit_model(model, Dataset(LISTENING, "artist"))
