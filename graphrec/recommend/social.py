"""People to befriend."""

import math
from collections import defaultdict
from collections.abc import Collection

from graphrec.data.limits import counted_friends
from graphrec.data.names import is_placeholder
from graphrec.data.profile import Profile
from graphrec.models import GraphView
from graphrec.results import Person, ResultList

# Of a user's friends' friends, those with most mutual friends are considered.
_FRIENDS_OF_FRIENDS = 500


def suggest_friends(
    view: GraphView, profile: Profile, neighbours: Collection[str], n: int
) -> ResultList[Person]:
    """The best strangers, by the cosine of their items plus that of their sets of friends."""
    met = {profile.id, *profile.friends}
    mutual: dict[str, list[str]] = defaultdict(list)
    for friend, theirs in sorted(view.friends_of(counted_friends(profile.friends)).items()):
        for other in set(theirs) - met:
            mutual[other].append(friend)
    closest = sorted(mutual, key=lambda other: (-len(mutual[other]), other))[:_FRIENDS_OF_FRIENDS]
    candidates = list({*neighbours, *closest} - met)
    friends_of = view.friends_of(candidates)

    own = set(profile.plays)
    if view.level == "artist":  # sharing a placeholder is sharing nothing
        own -= {item for item, (name, _) in view.describe(own).items() if is_placeholder(name)}

    scored = []
    for person in view.profiles(candidates):
        shared = own & person.plays.keys()
        taste = _cosine(shared, profile.plays, person.plays)
        score = taste + _cosine(mutual[person.id], profile.friends, friends_of[person.id])
        favourites = sorted(shared, key=lambda item: (-profile.plays[item], item))[:3]
        if score:
            scored.append((-round(score, 10), person.id, score, taste, favourites))
    best = sorted(scored)[:n]
    names = view.describe([item for *_, favourites in best for item in favourites])
    return ResultList(
        (
            Person(user, user, score, taste, mutual[user], [names[item][0] for item in favourites])
            for _, user, score, taste, favourites in best
        ),
        of=Person,
    )


def _cosine(shared: Collection[str], one: Collection[str], other: Collection[str]) -> float:
    return len(shared) / math.sqrt(len(one) * len(other)) if shared else 0.0
