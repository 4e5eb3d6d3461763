"""Other systems' predictions, and the lists that graphrec saves."""

import pandas as pd
import polars as pl
import pytest

from graphrec.errors import InputError
from graphrec.ingest.readers import read, read_predictions
from graphrec.saving import LIST_COLUMNS, write_csv

SCORES = pl.DataFrame({"user_id": [1, 2], "item_id": [10, 20], "score": [-1e-9, 1.234]})


def rows_of(source, **options):
    (part,) = read_predictions(source, **options).parts
    assert part.table == "predictions"
    return part.rows.to_dicts()


def test_predictions_read_the_same_in_any_form(write, tmp_path):
    SCORES.write_parquet(tmp_path / "scores")
    texts = [
        SCORES.write_csv(),
        SCORES.write_csv(separator="\t"),
        SCORES.write_csv(separator=";", decimal_comma=True),
        SCORES.write_ndjson(),
        SCORES.write_json(),
    ]
    paths = [write(text, f"{number}") for number, text in enumerate(texts)]
    for source in (*paths, tmp_path / "scores", SCORES, SCORES.to_pandas(), [SCORES[0], SCORES[1]]):
        assert rows_of(source) == [
            {"user": "1", "item": "10", "score": -1e-9},
            {"user": "2", "item": "20", "score": 1.234},
        ]


@pytest.mark.parametrize(
    ("cells", "scores"),
    [
        (["1,234.5", "0.25", "-1,000"], [1234.5, 0.25, -1000]),
        (["1.234,5", "0,25", "1.000"], [1234.5, 0.25, 1000]),
        (["1\xa0234,5", "2,125"], [1234.5, 2.125]),
        (["1,234", "567"], [1234, 567]),
        (["4,125", "3,500"], [4.125, 3.5]),
        (["4.125", "3"], [4.125, 3]),
    ],
)
def test_scores_may_have_thousands_marks(write, cells, scores):
    path = write("user;item;score\n" + "".join(f"ann;7;{cell}\n" for cell in cells))
    assert [row["score"] for row in rows_of(path)] == scores


def test_a_rank_goes_before_a_score_unless_the_score_is_chosen():
    frame = pd.DataFrame({"id": [0], "user": "ann", "artist_id": 5, "rank": 0, "score": 0.5})
    assert rows_of(frame) == [{"user": "ann", "artist_id": "5", "rank": 0}]
    assert rows_of(frame, columns={"score": "score"})[0]["score"] == 0.5


def test_a_saved_list_reads_back_without_its_escapes(tmp_path, notices):
    with (tmp_path / "lists.csv").open("w") as stream:
        row = ("@ann", 1, "-m-", "-M-", None, -0.5, True, "Like Air, Cake")
        write_csv(stream, ("user", *LIST_COLUMNS), [row])
    assert rows_of(tmp_path / "lists.csv") == [
        {"user": "@ann", "item": "-m-", "rank": 1, "fallback": "True"}
    ]
    assert not notices.text
    with pytest.raises(InputError, match="list of recommendations"):
        read(tmp_path / "lists.csv")


def test_bad_predictions_are_named(write):
    path = write("user,song,score\nann,a,1\nann,b,nan\nann,c,-inf\nann,d,\nann,,2\nann,e,x\n")
    assert [(bad.line, bad.reason) for bad in read_predictions(path).bad_rows] == [
        *((line, "score not a number") for line in (3, 4, 5)),
        (6, "no item"),
        (7, "score not a number"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,artist,plays\nann,Air,1\n", "a score or a rank"),
        ("userID\tartistID\tweight\n1\t2\t3\n", "a score or a rank"),
        ("user,film,score\nann,Up,1\n", "--column item=HEADER"),
        ("user,item,score\n", "no rows of predictions"),
        ("1,2,3\n", "user,item,score"),
    ],
)
def test_a_table_that_holds_no_predictions_says_what_it_lacks(write, content, message):
    with pytest.raises(InputError, match=message):
        read_predictions(write(content))
