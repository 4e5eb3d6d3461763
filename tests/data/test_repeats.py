import numpy as np
import polars as pl
import pytest

from graphrec.data.repeats import flag_repeated


@pytest.mark.parametrize("height", [0, 1, 300])
def test_the_same_rows_are_flagged_as_by_polars(height):
    cells = np.random.default_rng(height).integers(20, size=(2, height))
    rows = pl.DataFrame({"user": cells[0], "song": cells[1]})
    rows = rows.with_columns(pl.col("song").replace(0, None).cast(str).cast(pl.Categorical))
    assert flag_repeated(rows).to_list() == rows.is_duplicated().to_list()
