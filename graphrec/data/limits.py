"""How much of one user the models read. Work grows with the square of either number.

A user with more items counts with those that someone else has heard too, and then the most played.
Ties go to more listeners, then to the lower id. `Dataset` and `cypher/view/counted_items.cypher`
both choose so. The other items are still never recommended to them.
"""

from collections.abc import Iterable
from heapq import nsmallest

ITEMS_A_USER = 2000
FRIENDS_A_USER = 2000
LEAST_TAG_SHARE = 0.25  # of the count of an artist's first tag: a weaker one is a stray


def counted_friends(friends: Iterable[str]) -> list[str]:
    """The friends who count for one user: those with the lowest ids."""
    return nsmallest(FRIENDS_A_USER, friends)
