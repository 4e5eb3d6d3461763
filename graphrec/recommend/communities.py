"""The communities that friendships form."""

import math
from collections import Counter

import networkx as nx
import polars as pl

from graphrec.data.names import is_placeholder
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.results import Community, Match, ResultList


def find_communities(listening: Listening, level: Level, n: int) -> ResultList[Community]:
    """Louvain communities, the largest first."""
    if listening.friendships.is_empty():
        raise DataError("The graph holds no friendships. Load some, or use `graphrec friend A B`.")
    friendships = nx.Graph(sorted(listening.friendships.iter_rows()))
    # Integers, since the order of a set of strings differs from one process to the next.
    numbered = nx.convert_node_labels_to_integers(friendships, label_attribute="id")
    found = nx.community.louvain_communities(numbered, seed=0)
    groups = [sorted(numbered.nodes[node]["id"] for node in group) for group in found]
    groups.sort(key=lambda members: (-len(members), members[0]))

    plays = listening.plays(level)
    everywhere = Counter(dict(plays["item"].value_counts().iter_rows()))
    catalogue = (
        listening.artists if level == "artist" else listening.songs.rename({"title": "name"})
    )
    names = dict(catalogue.select("id", "name").drop_nulls().iter_rows())
    credited = listening.artists.drop_nulls("name").select("id", "name").iter_rows()
    nobody = [artist for artist, name in credited if is_placeholder(name)]
    if level == "song":
        nobody = listening.songs.filter(pl.col("artist").is_in(nobody))["id"].to_list()
    plays = plays.filter(~pl.col("item").is_in(nobody))
    result: ResultList[Community] = ResultList(of=Community)
    for members in groups[:n]:
        inside = plays.filter(pl.col("user").is_in(members))["item"].value_counts()
        typical = []
        for item, listeners in inside.iter_rows():
            share = listeners / len(members)
            lift = share / (everywhere[item] / listening.users.height)
            # Common here and rarer elsewhere; the 1 keeps a graph of one community from scoring 0.
            typical.append(Match(item, names.get(item, item), share * math.log(1 + lift)))
        typical = sorted(typical, key=lambda match: (-match.score, match.id))[:5]
        name = ", ".join(match.name for match in typical[:3]) or "(no listens)"
        result.append(Community(name, len(members), typical, members))
    return result
