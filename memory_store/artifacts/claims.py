"""Which installations use a file. Each says so with an empty file beside it.

Installations that share a place have the same model ids, and so one file for a backbone that both use.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from memory_store.tables import installation

_CLAIM = re.compile(r"(?P<folder>.*/)(?P<token>\w+)\.(?P<name>[^/]+)\.claim")


def own_token(connection: sa.Connection) -> str:
    token: str = connection.execute(sa.select(installation.c.token)).scalar_one()
    return token


def claim_of(key: str, token: str) -> str:
    folder, _, name = key.rpartition("/")
    return f"{folder}/{token}.{name}.claim"


def claimants(keys: Iterable[str]) -> defaultdict[str, set[str]]:
    """Reads a folder's listing, and gives the tokens that claim each key."""
    found = defaultdict(set)
    for claim in filter(None, map(_CLAIM.fullmatch, keys)):
        found[claim["folder"] + claim["name"]].add(claim["token"])
    return found
