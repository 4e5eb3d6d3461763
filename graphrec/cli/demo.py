"""A tour on generated data, in a graph of its own."""

import tempfile
from pathlib import Path

import graphrec
from graphrec.cli.lists import print_list

_BETAS = (0.0, 0.1, 0.3, 0.6)


def demo() -> None:
    """Show one list changing as friends count for more, on generated data."""
    from graphrec.demo import SHOWCASE_USER, community

    with (
        tempfile.TemporaryDirectory(prefix="graphrec-demo-") as folder,
        graphrec.open(Path(folder)) as graph,
    ):
        graph.add(community())
        graph.build("user")
        counts = graph.stats()
        print(
            f"This community is generated: {counts.users} listeners, {counts.artists} invented "
            f"artists, {counts.friendships} friendships and {counts.locations} places.\n"
            "It lives in a temporary graph. No graph of yours is touched."
        )
        for beta in _BETAS:
            found = graph.recommend(SHOWCASE_USER, model="user", n=6, beta=beta)
            shared = sum(any(why.kind == "friend" for why in item.because) for item in found)
            print()
            print_list(
                found, f"{SHOWCASE_USER} at β = {beta:g}: friends heard {shared} of {len(found)}"
            )
        print("\nNext: `graphrec load PATH`, then `graphrec recommend USER --beta 0.2`.")
