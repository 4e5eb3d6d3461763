"""Models from outside the package: the one in the docs, and some that try its guards."""

import re
from pathlib import Path

from graphrec.models import Candidate, Fitted, Model

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "own-models.md").read_text("utf-8")
SOURCE, ENTRY_POINT = (
    re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "toml")
)
exec(SOURCE, names := {"__name__": __name__})
PureSvd = names["PureSvd"]


class Careless(Model):
    """Offers known, repeated and unknown items, worst first."""

    needs_build = False

    def fit(self, data):
        return Fitted()

    def score(self, view, query):
        heard = view.most_heard([], 40)
        for item in [*reversed(heard), *heard]:
            yield Candidate(item, heard[item] + int(item[-3:]) / 1e4)
        yield Candidate("no such item", 1e9)
