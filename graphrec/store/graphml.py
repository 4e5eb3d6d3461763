"""The graph for NetworkX, Gephi and their like: without coordinates, single listens or models."""

import re
from pathlib import Path
from typing import Any

import networkx as nx

from graphrec.errors import InputError
from graphrec.runtime.overwriting import Output, read_start, replace_file
from graphrec.store import schema
from graphrec.store.base import Session

_SHOWN = ("name", "title", "level", "mbid", "listeners")
_FLAGS = {"HIDES": "hidden", "LOVES": "loved"}  # on an edge of plays
# A comment, an element or a node that we never write, or words between elements.
_ADDED = re.compile(
    rb'<(?![?]xml|/?(graphml|graph|key|edge|data)\b|/node|node id="[A-Z]\w+:|!-- sha256 )'
    rb"|(</\w+>|/>|<(node|edge|graph) [^>]*>)\s*[^<\s]"
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_networkx(session: Session) -> nx.DiGraph:
    """The public nodes and edges. A node's key is its label and id, such as `Artist:51`."""
    graph = nx.DiGraph()
    for nodes in schema.PUBLIC_NODES:
        for row in session.nodes(nodes).sort(nodes.key).iter_rows(named=True):
            shown = {name: _text(row[name]) for name in _SHOWN if row.get(name) is not None}
            label = shown.get("name") or shown.get("title") or _text(row[nodes.key])
            graph.add_node(_key(nodes, row[nodes.key]), kind=nodes.name, label=label, **shown)
    for edges in schema.EDGES:
        for row in session.edges(edges).sort(edges.keys).iter_rows(named=True):
            ends = _key(edges.source, row.pop("source")), _key(edges.target, row.pop("target"))
            values = {name: value for name, value in row.items() if value is not None}
            if edges in (*schema.MARKS.values(), schema.SKIPPED) and graph.has_edge(*ends):
                graph.edges[ends].update(values or {_FLAGS[edges.name]: True})
            else:
                graph.add_edge(*ends, kind=edges.name, **values)
    return graph


def write_graphml(graph: nx.DiGraph, path: Path, force: bool) -> Path:
    """Write to a .graphml file, or to one in the folder `path`. Returns the file's path."""
    if path.suffix.lower() != ".graphml":
        try:
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{path} cannot be a folder: {error.strerror}. Name a folder or a .graphml file."
            ) from None
        path /= "graph.graphml"
    with replace_file(path, Output("GraphML file", _is_ours), force) as draft:
        nx.write_graphml(graph, draft)
    return path


def _is_ours(path: Path) -> bool:
    """An editor that saves the file adds keys of its own, such as the nodes' positions."""
    start = read_start(path)
    keys = set(re.findall(r'<key id="d\d+" for="\w+" attr.name="([^"]*)"', start))
    known = {
        "kind",
        "label",
        "plays",
        "count",
        "skips",
        *_FLAGS.values(),
        *schema.PLAY_TIMES,
        *_SHOWN,
    }
    if not ('<node id="User:' in start and {"kind", "label"} <= keys <= known):
        return False
    return not _ADDED.search(path.read_bytes())


def _key(nodes: schema.NodeTable, key: str) -> str:
    return _text(f"{nodes.name}:{key}")


def _text(value: Any) -> Any:
    return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value
