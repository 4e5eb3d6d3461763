"""Damage every page of an embedded graph in turn, and count what is refused.

python -m benchmarks.damage [GRAPH] [--every 1]

The graph is that of release 0.1.0 in the tests unless one is named. It is swept as it is, and
again after a write has given it a checksum. It is never changed.
"""

import argparse
import gzip
import hashlib
import multiprocessing
import random
import signal
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import graphrec
from graphrec.store import schema
from graphrec.store.ladybug import inspection
from graphrec.store.ladybug.database import connect, open_database, read_marker
from graphrec.store.ladybug.seal import PAGE, read_seal
from graphrec.store.ladybug.session import LadybugSession
from graphrec.store.ladybug.verified_file import VerifiedFile
from graphrec.store.state import State

FORMAT_1 = Path(__file__).resolve().parents[1] / "tests" / "format_1" / "graph.lbug.gz"
HARMS = ("zeroed", "flipped", "cut")

_context = multiprocessing.get_context("forkserver")


def harm_page(data: bytes, harm: str, page: int) -> bytes:
    """`data` with this page zeroed, a seeded bit of it flipped, or the file cut there."""
    start, chance = page * PAGE, random.Random(page)
    if harm == "cut":
        return data[: start + chance.randrange(1, PAGE)]
    if harm == "zeroed":
        return data[:start] + bytes(PAGE) + data[start + PAGE :]
    at = start + chance.randrange(len(data[start : start + PAGE].rstrip(b"\0")) or PAGE)
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]


def digest_tables(path: Path) -> dict[str, str]:
    """A hash of each table, read with no check."""
    with open_database(path, 1 << 30, read_only=True) as db, connect(db) as connection:
        session = LadybugSession(connection, State())
        _, session.state = read_marker(session, path)
        tables = {nodes.name: [session.nodes(nodes)] for nodes in schema.NODES}
        tables |= {edges.name: [session.edges(edges)] for edges in schema.EDGES}
        tables["SIMILAR"] = [
            session.similar(edges, build)
            for edges in schema.SIMILAR.values()
            for build in session.state.builds
        ]
    return {
        name: hashlib.sha256(
            repr([sorted(map(repr, p.rows())) for p in parts]).encode()
        ).hexdigest()
        for name, parts in tables.items()
    }


def _inspect(path: Path, whole: dict[str, str], verdict) -> None:
    signal.setitimer(signal.ITIMER_PROF, 10)
    try:
        if inspection.find_problems(path):
            return
    except graphrec.GraphrecError:
        return
    signal.setitimer(signal.ITIMER_PROF, 60)
    verdict.send("MISSED: reading it fails")
    changed = [name for name, digest in digest_tables(path).items() if digest != whole[name]]
    verdict.send(f"MISSED in {'+'.join(changed)}" if changed else "no effect")


def judge(path: Path, whole: dict[str, str] | None) -> str:
    """Whether a damaged file is refused. `whole` has the digests of a graph without a checksum."""
    if whole is None:
        try:
            with closing(VerifiedFile(path)):
                return "MISSED"
        except graphrec.GraphrecError:
            return "refused"
    heard, verdict = _context.Pipe(duplex=False)
    child = _context.Process(target=_inspect, args=(path, whole, verdict))
    child.start()
    child.join()
    answer = "refused" if child.exitcode == 0 else "refused after a crash or a hang"
    while heard.poll():
        answer = heard.recv()
    return answer


def sweep(path: Path, harm: str, every: int = 1) -> Iterator[tuple[int, str]]:
    """Each page that the harm changes, with the outcome."""
    data, copy = path.read_bytes(), path.with_name("harmed.lbug")
    with path.open("rb") as file:
        whole = None if read_seal(file) else digest_tables(path)
    for page in range(0, len(data) // PAGE, every):
        if (damaged := harm_page(data, harm, page)) != data:
            copy.write_bytes(damaged)
            yield page, judge(copy, whole)


def main() -> None:
    """Sweep the graph, and print a line for each kind of harm."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take one page in so many")
    parser.add_argument("--harm", choices=HARMS, action="append")
    options = parser.parse_args()
    # Children start with everything imported. Otherwise starting them would take most of the time.
    _context.set_forkserver_preload([inspection.__name__, "graphrec.store.change", "pyarrow"])
    data = options.graph.read_bytes() if options.graph else gzip.decompress(FORMAT_1.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "as it is"), Path(scratch, "after a write")
        for path in (old, new):
            path.write_bytes(data)
        with graphrec.open(new) as graph:
            graph.build("item")
        for path in (old, new):
            for harm in options.harm or HARMS:
                found = dict(sweep(path, harm, options.every))
                missed = [page for page, answer in found.items() if answer.startswith("MISSED")]
                print(f"{path.name}, {harm}: {dict(Counter(found.values()))} {missed}", flush=True)


if __name__ == "__main__":
    main()
