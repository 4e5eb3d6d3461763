"""The default model: traversals collect candidates, and a ranker learned from the data orders them.

`parts` fits what `artifacts` holds. For one request, `retrieval` reaches the candidates, `features`
describes them, `ranker` scores them and `explain` gives their reasons. `training` fits the ranker.
"""
