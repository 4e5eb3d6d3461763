import csv
import json

import pytest

import graphrec
from graphrec.evaluation import evaluate, reproduce, tune


@pytest.fixture
def run(run_main, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHREC_DB", str(tmp_path / "home" / "graph"))
    return run_main


def as_json(found):
    return json.loads(json.dumps(found.to_dict()))


def test_evaluate_prints_what_the_library_returns_and_makes_no_graph(run, village_csv, tmp_path):
    code, out, _ = run(
        *("evaluate", "-m", "user", "-m", "item:q=2", "--train", village_csv, "--json"),
        *("--protocol", "halves", "--seed", 5, "--at", "3,7", "--no-fallback", "--discover", 0.5),
    )
    options = {"seed": 5, "cutoffs": [3, 7], "fallback": False, "discover": 0.5}
    expected = evaluate(village_csv, ["user", "item:q=2"], protocol="halves", **options)
    assert (code, json.loads(out)) == (0, as_json(expected))
    assert not (tmp_path / "home").exists()


def test_evaluate_shows_a_table_or_csv_and_names_bad_rows(run, village_csv, write, tmp_path):
    test = write("test.csv", "user,artist_id,plays", "listener-001,artist-240,1", "x,y,many")
    common = ("evaluate", village_csv, "--test", test, "-m", "popular")
    [row] = csv.DictReader(run(*common, "--csv")[1].splitlines())
    assert {"model", "ndcg@10", "precision@10", "map@500"} <= row.keys()
    _, out, err = run(*common, "--report", tmp_path / "page.html")
    assert f"{float(row['map@500']):.4f}" in out
    assert "test.csv, line 3" in err
    assert "<svg" in (tmp_path / "page.html").read_text("utf-8")


def test_tune_stores_the_winner_and_evaluate_reads_the_graph(run, village, tmp_path):
    with graphrec.open() as graph:
        graph.add(village)
        assert "Nothing was stored" in run("tune", "-m", "item", "--dry-run")[2]
        found = json.loads(run("tune", "-m", "item", "--json")[1])
        assert found == as_json(tune(village, "item")) | {"stored": True}
        assert graph.model("item", "artist").spec == found["model"]
    found = json.loads(run("evaluate", "-m", "user", "--beta", 0.3, "--json")[1])
    assert found == as_json(evaluate(village, "user", beta=0.3))


def test_split_then_evaluate_with_predictions(run, village_csv, tmp_path):
    out = tmp_path / "out"
    code, printed, _ = run("split", village_csv, "--out", out, "--seed", 4, "--json")
    written = json.loads(printed)
    assert (code, written["seed"], written["out"], len(written["folds"])) == (0, 4, str(out), 5)
    for fold in written["folds"]:
        answers = (out / fold["test"]).read_text().replace("plays", "score")
        (tmp_path / f"oracle-{fold['fold']}.csv").write_text(answers)
    common = ("-m", "popular", "--predictions", tmp_path / "oracle-{fold}.csv", "--at", 5)
    found = json.loads(run("evaluate", out, *common, "--json")[1])
    assert found == json.loads(run("evaluate", village_csv, "--seed", 4, *common, "--json")[1])
    assert found["results"][1]["metrics"]["ndcg@5"] > 0.8
    assert "oracle-{fold}.csv leads" in run("evaluate", out, *common)[1]
    assert "fold-1/test.csv" in run("split", village_csv, "--out", out, "--protocol", "halves")[1]


def test_reproduce_prints_our_tables_beside_the_published_ones(run, village_csv):
    expected = reproduce("lu", village_csv)
    assert json.loads(run("reproduce", "lu", village_csv, "--json")[1]) == as_json(expected)
    out = run("reproduce", "lu", village_csv)[1]
    assert all(f"Table {number}" in out for number in range(1, 6))
    assert f"{expected.findings['table_2']['ours'][0]['map@500']:.5f}" in out
    assert "0.12889" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "--at", "ten"], "--at"),
        (["evaluate", "--json", "--csv"], "not both"),
        (["evaluate", "-m", "user"], "load"),
        (["evaluate", "missing.csv"], "missing.csv"),
        (["split", "a.csv", "--out", "b", "--protocol", "given"], "halves"),
        (["tune", "-m", "usr"], "Did you mean user"),
        (["reproduce", "lu", "data", "--emd", "sampled"], "schedl"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, cause):
    code, out, err = run(*arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err
