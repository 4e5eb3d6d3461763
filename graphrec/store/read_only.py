"""Which of a user's queries may run.

Both stores refuse to change the graph, but not to reach past it. Their plans cannot decide this:
Ladybug opens files as it plans, and Neo4j's plan leaves out the steps of a subquery within an
expression. So we go by the tokens. A statement that is no query gives itself away by its first
word, and a query has few ways out: a clause that loads or terminates, or a CALL.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from graphrec.errors import SettingError
from graphrec.store.tokens import split_for_ladybug, split_for_neo4j

_CLAUSES = frozenset({"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN"})
# `call` is also a legal name, and these may follow a name. No procedure is called any of them.
_AFTER_A_NAME = _CLAUSES | {
    *("AND", "OR", "XOR", "IN", "CONTAINS", "WHERE", "WHEN", "THEN", "ELSE", "SKIP", "LIMIT")
}


@dataclass(frozen=True)
class Dialect:
    """What one store's Cypher can do, and how much of it we allow."""

    split: Callable[[str], list[str]]
    openers: frozenset[str]
    barred: dict[str, str]  # tokens in a row → why not
    procedures: tuple[str, ...]  # all that may be called; they describe the graph or the engine


LADYBUG = Dialect(
    split_for_ladybug,
    _CLAUSES | {"CALL"},
    dict.fromkeys(("LOAD FROM", "LOAD WITH HEADERS ("), "LOAD FROM would read a file"),
    (
        *("show_tables", "table_info", "show_connection", "show_indexes", "show_functions"),
        *("show_attached_databases", "show_graphs", "show_projected_graphs", "show_macros"),
        *("show_loaded_extensions", "show_official_extensions", "show_sequences", "show_warnings"),
        *("bm_info", "disk_size_info", "file_info", "fsm_info", "stats_info", "storage_info"),
        *("catalog_version", "current_setting", "db_version", "storage_version"),
    ),
)
NEO4J = Dialect(
    split_for_neo4j,
    _CLAUSES | {"CALL", "SHOW"},
    {
        "LOAD CSV": "LOAD CSV would read a file or a URL",
        "TERMINATE TRANSACTION": "TERMINATE would stop other work",
        "TERMINATE TRANSACTIONS": "TERMINATE would stop other work",
        "APOC . CYPHER .": "apoc.cypher would run another query",
    },
    (
        *("db.labels", "db.relationshipTypes", "db.propertyKeys", "db.schema.visualization"),
        *("db.schema.nodeTypeProperties", "db.schema.relTypeProperties"),
        *("db.index.fulltext.queryNodes", "db.index.fulltext.queryRelationships"),
        *("db.index.vector.queryNodes", "db.index.vector.queryRelationships"),
        *("db.info", "db.ping", "dbms.components", "dbms.info", "dbms.showCurrentUser"),
    ),
)


def check_read_only(text: str, dialect: Dialect) -> None:
    """Refuse all but a single query that reaches nothing but the graph."""
    tokens = dialect.split(text)
    while tokens and tokens[-1] == ";":
        tokens.pop()
    if ";" in tokens:
        _refuse("give one statement at a time")
    for prefix in ("EXPLAIN", "LOGICAL", "PROFILE"):
        if tokens[:1] == [prefix]:
            del tokens[0]
    if not tokens or tokens[0] not in dialect.openers:
        _refuse("start with MATCH, OPTIONAL MATCH, WITH, UNWIND, CALL or RETURN")
    unquoted = [token.strip("`") for token in tokens]
    for words, why in dialect.barred.items():
        barred = words.split()
        # Backticks make a keyword a name, but leave a function what it is.
        row = unquoted if "." in barred else tokens
        if any(row[index : index + len(barred)] == barred for index in range(len(row))):
            _refuse(why)
    allowed = {name.upper() for name in dialect.procedures}
    for index, token in enumerate(tokens):
        if token == "CALL" and (name := _find_called(tokens, index)) not in {None, *allowed}:
            _refuse(
                f"CALL takes only what describes the graph, such as {dialect.procedures[0]}(), "
                f"and not {str(name).lower()[:80]}"
            )


def _find_called(tokens: list[str], call: int) -> str | None:
    """The procedure or setting after this CALL. None if it opens a subquery, or is a name."""
    parts, index = [], call + 1
    while index < len(tokens) and tokens[index][0] not in "({.":
        parts.append(tokens[index].strip("`"))
        if tokens[index + 1 : index + 2] != ["."]:
            break
        index += 2
    if not parts:
        return None
    first = tokens[call + 1]
    is_word = first[0] in "`_" or first[0].isalpha() or not first[0].isascii()
    invoked = len(parts) > 1 or tokens[index + 1 : index + 2] == ["("]
    is_call = call == 0 or (is_word and invoked and first not in _AFTER_A_NAME)
    return ".".join(parts) if is_call else None


def _refuse(why: str) -> NoReturn:
    raise SettingError(f"`cypher` is read-only: {why}.")
