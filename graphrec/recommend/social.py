"""People to befriend, and the communities that friendships form."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.results import Community, Match, Person
from graphrec.store.view import CypherView

if TYPE_CHECKING:
    from graphrec.data.tables import Listening

# Of a user's friends' friends, those with most mutual friends are considered.
_FRIENDS_OF_FRIENDS = 500


def people(view: CypherView, profile: Profile, neighbours: Collection[str], n: int) -> list[Person]:
    """The score adds two cosines: of the items that both play, and of their sets of friends."""
    met = {profile.id, *profile.friends}
    mutual: dict[str, list[str]] = defaultdict(list)
    for friend, theirs in sorted(view.friends_of(profile.friends).items()):
        for other in set(theirs) - met:
            mutual[other].append(friend)
    closest = sorted(mutual, key=lambda other: (-len(mutual[other]), other))[:_FRIENDS_OF_FRIENDS]
    candidates = list({*neighbours, *closest} - met)
    friends_of = view.friends_of(candidates)

    scored = []
    for person in view.profiles(candidates):
        shared = profile.plays.keys() & person.plays.keys()
        taste = _cosine(shared, profile.plays, person.plays)
        score = taste + _cosine(mutual[person.id], profile.friends, friends_of[person.id])
        favourites = sorted(shared, key=lambda item: (-profile.plays[item], item))[:3]
        scored.append((-round(score, 10), person.id, score, taste, favourites))
    best = sorted(scored)[:n]
    names = view.names([item for *_, favourites in best for item in favourites])
    return [
        Person(user, user, score, taste, mutual[user], [names[item] for item in favourites])
        for _, user, score, taste, favourites in best
    ]


def _cosine(shared: Collection[str], one: Collection[str], other: Collection[str]) -> float:
    return len(shared) / math.sqrt(len(one) * len(other)) if shared else 0.0


def communities(listening: Listening, level: Level, n: int) -> list[Community]:
    """Louvain communities, the largest first."""
    import networkx as nx
    import polars as pl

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
    result = []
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
