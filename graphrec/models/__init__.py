"""The models, and all that a model from outside the package is made of."""

from graphrec.models.base import Model, Settings
from graphrec.models.fitted import Fitted
from graphrec.models.query import Query
from graphrec.models.registry import (
    DEFAULT_MODEL,
    MODEL_NAMES,
    USER_SIMILARITIES,
    ModelLike,
    create,
    parse,
    resolve,
)
from graphrec.models.view import Candidate, GraphView
from graphrec.results import Reason

__all__ = [
    "DEFAULT_MODEL",
    "MODEL_NAMES",
    "USER_SIMILARITIES",
    "Candidate",
    "Fitted",
    "GraphView",
    "Model",
    "ModelLike",
    "Query",
    "Reason",
    "Settings",
    "create",
    "parse",
    "resolve",
]
