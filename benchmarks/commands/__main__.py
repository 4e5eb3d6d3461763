"""CPU time of every command, route and background job, on a group of 25 and on a large graph.

    python -m benchmarks.commands [--users 20000] [--only commands|routes] [--keep DIR]

The baseline is `stats` on the same graph, or for a route a repeated `GET /api/me`. A command or a
route that has no case is an error. `--keep` holds the inputs and built graphs for the next run.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import cli, routes
from benchmarks.commands.inputs import MEMBERS, Size, running_services, write_inputs
from benchmarks.harness import hardware, print_table


def time_all(folder: Path, size: Size, only: str | None) -> Iterator[tuple[str, float]]:
    built, db = folder / "built.lbug", folder / "run" / "graph.lbug"
    with running_services(size) as server:
        if not folder.exists():
            folder.mkdir(parents=True)
            write_inputs(folder, size)
            yield from cli.time_commands(cli.MAKING, folder, built, server)
        for part in [only] if only else ["commands", "routes"]:
            shutil.rmtree(db.parent, ignore_errors=True)
            db.parent.mkdir()
            shutil.copy(built, db)
            yield from cli.time_commands(cli.CONNECTING, folder, db, server)
            if part == "commands":
                yield from cli.time_commands(cli.CASES, folder, db, server)
            else:
                yield from routes.time_routes(folder, db)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--users", type=int, default=20_000, help="0 skips the large graph")
    parser.add_argument("--only", choices=["commands", "routes"])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    sizes = {"small": Size(len(MEMBERS), 2000, 300), "large": Size(options.users, 50_000, 10_000)}
    rows: dict[str, dict[str, object]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        if missing := cli.list_missing() + routes.list_missing(Path(scratch)):
            raise SystemExit(f"These have no case: {', '.join(missing)}.")
        for name, size in sizes.items():
            folder, times = (options.keep or Path(scratch)).resolve() / str(size.users), {}
            for case, seconds in time_all(folder, size, options.only) if size.users else ():
                times[case] = seconds
                print(f"{name}: {case}: {seconds:.3f} s", file=sys.stderr)
            for case, seconds in times.items():
                base = times["GET /api/me, again" if case.startswith(("GET", "POST")) else "stats"]
                figures = {f"{name}, ms": 1000 * seconds, f"{name}, ×": seconds / base}
                rows.setdefault(case, {"case": case}).update(figures)
    print(hardware())
    print_table([*rows.values()])


if __name__ == "__main__":
    main()
