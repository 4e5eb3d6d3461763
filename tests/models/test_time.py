"""What `auto` and `trending` learn from time, and what they may not."""

import numpy as np
import polars as pl
import pytest

from graphrec import models
from graphrec.data import protocols
from graphrec.data.dataset import Dataset
from graphrec.errors import DataError
from graphrec.evaluation import evaluate
from graphrec.evaluation.fold_evaluator import FoldEvaluator
from graphrec.models.auto.folds import inner_folds
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.models.trends import Trends
from graphrec.recommend.batches import rank_lists
from tests.models.fashions import ARTISTS, DAY, END, LISTENS, QUICK, USERS, to_listening

CUT = END - 30 * DAY
LISTENING = to_listening(LISTENS)


def make_lists(spec, listens):
    data, model = Dataset(to_listening(listens), "artist"), models.parse(spec)
    (lists,) = rank_lists(model, data, fit_model(model, data), np.arange(30), [10], Query())
    return lists.items


def test_time_pays_where_trends_matter():
    fold = FoldEvaluator.of(protocols.split_by_time(LISTENING, "artist", CUT), "artist")
    auto, timeless, trending, popular = (
        fold.score(models.parse(spec), [10], Query()).means()["ndcg@10"]
        for spec in ("auto", "auto:time=false", "trending", "popular")
    )
    assert auto > 1.3 * timeless and trending > 2 * popular and auto > 0.9 * trending


@pytest.mark.parametrize("spec", [QUICK, "trending"])
def test_neither_old_data_nor_a_stray_listen_ages_anything(spec):
    expected, decade = make_lists(spec, LISTENS), 3652 * DAY
    shifted = [(user, artist, time + decade) for user, artist, time in LISTENS]
    stray = [*LISTENS, (*LISTENS[-1][:2], END + decade)]
    for listens in shifted, stray:
        assert np.mean([*map(np.isin, make_lists(spec, listens), expected)]) > 0.75


@pytest.mark.parametrize("spec", [QUICK, "trending"])
@pytest.mark.parametrize(
    "rows",
    [
        [(f"v{user}", artist, END) for user in range(12) for artist in ARTISTS[user : user + 9]],
        [(USERS[-1], f"{artist}{n}", END) for artist in ARTISTS[:60] for n in ("", "b")],
        [(user, artist, 2**32) for user in USERS[40:] for artist in ARTISTS[:2]],
        [(user, ARTISTS[at], END - at * DAY // 3) for user in "vwx" for at in range(40)],
    ],
    ids=["newcomers", "an import", "a wrong clock", "new scrobblers"],
)
def test_listens_that_are_no_finds_make_no_trend(spec, rows):
    def fit(*listens, **untimed):
        data = Dataset(to_listening(*listens, **untimed), "artist")
        return fit_model(models.parse(spec).with_settings(**lessons), data).arrays

    lessons = {"lessons": 0} if spec == QUICK else {}
    rows = [row for row in rows if row[:2] not in {old[:2] for old in LISTENS}]
    dated, undated = fit(LISTENS + rows), fit(LISTENS, untimed=[row[:2] for row in rows])
    for name in "timeline", "lifts", "monthly", "newest", "rising":
        np.testing.assert_array_equal(dated[f"trends.{name}"], undated[f"trends.{name}"])


@pytest.mark.parametrize("earlier", [[], [3600], [946_684_800]], ids=["alone", "1970", "2000"])
@pytest.mark.parametrize("count", [1, 7, 40])
def test_what_newcomers_play_first_is_not_said_to_rise(count, earlier):
    rows = [(user, artist, END) for user in "vwx" for artist in ARTISTS[:count]]
    rows += [(user, "by a reset clock", time) for user in "vwx" for time in earlier]
    data = Dataset(to_listening(LISTENS + rows), "artist")
    rising = Trends.of(data).rising
    assert rising.any() and not rising[data.items.rows(ARTISTS[:count])].any()


def test_the_time_protocol_takes_a_listen_from_the_future_as_undated():
    future = [(user, "unreleased", 2**32) for user in USERS for _ in range(9)]
    plain, fold = (
        protocols.split_by_time(to_listening(LISTENS + more), "artist") for more in ([], future)
    )
    assert sorted(fold.held.rows()) == sorted(plain.held.rows())


@pytest.mark.parametrize("spec", [QUICK, "trending"])
def test_nothing_after_the_cut_reaches_a_fit(spec):
    past = [row for row in LISTENS if row[2] <= CUT]
    other = [(user, artist, END + DAY) for user in USERS[:9] for artist in ("a003", "later")]
    other += [(user, artist, END) for user, artist, _ in past[::7]]
    one, another = (
        fit_model(
            models.parse(spec),
            FoldEvaluator.of(protocols.split_by_time(listening, "artist", CUT), "artist").data,
        ).arrays
        for listening in (LISTENING, to_listening(past + other))
    )
    assert "trends.timeline" in one and (spec != QUICK or "network.names" in one)
    np.testing.assert_equal(one, another)


def test_an_inner_fold_by_time_shows_nothing_later_than_what_it_holds_out():
    data = Dataset(LISTENING, "artist")
    firsts = LISTENING.listens.group_by("user", "artist").agg(pl.col("time").min())
    first = {(user, artist): time for user, artist, time in firsts.iter_rows()}
    folds = [
        fold for fold in inner_folds(data, 200, True, np.random.default_rng(0)) if fold.by_time
    ]
    assert folds
    for rest, held, *_ in folds:
        pairs = zip(*held.nonzero(), strict=True)
        times = [first[rest.users.ids[user], rest.items.ids[item]] for user, item in pairs]
        assert rest.listening.listens["time"].max() < min(times)


def test_trending_is_a_baseline_only_where_there_are_times():
    timed = to_listening(LISTENS[:300])
    untimed = timed.replace(listens=timed.listens.clear())
    for listening, protocol in (timed, "time"), (timed, "halves"), (untimed, "halves"):
        names = [row.model for row in evaluate(listening, protocol=protocol, cutoffs=[5]).results]
        assert "popular" in names and ("trending" in names) == (listening is timed)
    with pytest.raises(DataError, match="needs listens with times"):
        evaluate(untimed, "trending", protocol="halves")
