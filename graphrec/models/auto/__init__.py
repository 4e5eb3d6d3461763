"""The default model: traversals collect candidates, and a ranker learned from the data orders them.

`parts` fits what `knowledge` holds. For one request, `routes` reaches the candidates, `evidence`
weighs them, `ranker` scores them and `reasons` explains them. `learning` trains the ranker.
"""

from graphrec.models.auto.model import Auto

__all__ = ["Auto"]
