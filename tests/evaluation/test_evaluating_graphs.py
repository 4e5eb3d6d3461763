import tempfile

import pytest

import graphrec
from graphrec.data import protocols
from graphrec.data.tables import Listening, table
from graphrec.errors import SettingError
from graphrec.evaluation import evaluate, tune
from graphrec.evaluation.tuning import SettingsSearch
from graphrec.models import parse
from graphrec.models.item import ItemNeighbours


@pytest.fixture
def graph(village, tmp_path):
    with graphrec.open(tmp_path / "home" / "graph") as graph:
        graph.add(village)
        yield graph


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def bytes_under(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_stored_graph_gives_the_figures_of_its_tables_and_stays_as_it_is(
    graph, village, tmp_path
):
    before = bytes_under(tmp_path / "home")
    specs = ["user", "cf+geo"]
    assert evaluate(graph, specs) == evaluate(village, specs)
    evaluate(graph, "user", test_users=2, through_graph=True)
    assert bytes_under(tmp_path / "home") == before != {}


@pytest.mark.parametrize(
    ("specs", "options"),
    [
        (["popular", "item:neighbours=5", "cf+cult-country:score=grow,neighbours=4"], {}),
        (["user:neighbours=3", "auto"], {"beta": 0.5, "discover": 0.3}),
        (["user:neighbours=3,per_artist=1"], {"level": "song", "fallback": False}),
    ],
)
def test_the_traversal_gives_the_figures_of_the_matrices(village, scratch, specs, options):
    options = options | {"test_users": 3, "cutoffs": [3, 30]}
    walked = evaluate(village, specs, through_graph=True, **options)
    assert walked.results == evaluate(village, specs, **options).results
    assert list(scratch.iterdir()) == []


def test_the_scratch_store_goes_after_a_failure_too(village, scratch):
    placeless = Listening(
        users=table("users", village.users.select("id")),
        artists=village.artists,
        artist_plays=village.artist_plays,
    )
    with pytest.raises(graphrec.errors.DataError):
        evaluate(placeless, "geo", through_graph=True)
    assert list(scratch.iterdir()) == []


def test_tuning_finds_the_best_of_its_trials_and_keeps_what_the_spec_fixes(town):
    found = tune(town, "user:alpha=0.1", metric="map@20")
    assert found.score == max(trial.score for trial in found.trials) > found.untuned
    assert {parse(trial.model).settings.alpha for trial in found.trials} == {0.1}
    assert parse(found.model).settings.model_dump() == found.settings
    assert not found.stored


def test_settings_of_the_query_share_a_fit(village, monkeypatch):
    fits, fit = [], ItemNeighbours.fit
    monkeypatch.setattr(ItemNeighbours, "fit", lambda *given: fits.append(1) or fit(*given))
    found = tune(village, "item:neighbours=9,alpha=0.5,shrink=0")
    assert (len(fits), len(found.trials) > 3) == (1, True)


def test_a_graph_keeps_the_winner_unless_told_not_to(graph):
    assert not tune(graph, "item", store=False).stored
    assert graph.model("item", "artist").settings == parse("item").settings
    found = tune(graph, "item")
    assert found.stored
    assert graph.model("item", "artist").settings.model_dump() == found.settings
    assert found.settings != parse("item").settings.model_dump()


def test_stored_settings_are_searched_again_without_the_held_out_rows(graph, village):
    graph.remember(parse("item:q=7"), "artist")
    [result] = evaluate(graph, "item", protocol="halves").results
    train = protocols.split_halves(village, "artist", 0).train
    fair = SettingsSearch(train, "artist", "ndcg@10", 0).run(parse("item"))
    assert result.settings == fair.settings.model_dump()
    assert [result] == evaluate(village, "item", protocol="halves", tune=True).results


def test_stored_settings_apply_to_a_test_set_that_the_graph_never_held(graph, write):
    graph.remember(parse("item:q=7"), "artist")
    test = write("test.csv", "user,artist", "listener-001,Somebody New")
    assert evaluate(graph, "item", test=test).results[0].settings["q"] == 7


@pytest.mark.parametrize(
    ("spec", "metric", "cause"),
    [
        ("popular", "ndcg@10", "no setting"),
        ("user", "auc", "--metric"),
        ("user", "map@0", "--metric"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(spec, metric, cause):
    with pytest.raises(SettingError, match=cause):
        tune("missing.csv", spec, metric=metric)
