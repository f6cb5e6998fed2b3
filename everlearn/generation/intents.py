"""The intents that dialog corpora share, by what they do. Any other is known only from its rows."""

from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    INFORM = auto()
    COUNT = auto()
    ONLY = auto()
    OFFER = auto()
    REQUEST = auto()
    CONFIRM = auto()
    SELECT = auto()
    PROPOSE = auto()  # asks whether to act
    SUCCESS = auto()
    FAILURE = auto()
    MORE = auto()
    BYE = auto()
    OTHER = auto()


DESCRIBING = (Role.INFORM, Role.COUNT, Role.ONLY, Role.OFFER, Role.FAILURE)

_NAMES = {
    Role.INFORM: "inform",
    Role.COUNT: "informcount",
    Role.ONLY: "informonlymatch",
    Role.OFFER: "offer recommend suggest",
    Role.REQUEST: "request ask",
    Role.CONFIRM: "confirm",
    Role.SELECT: "select",
    Role.PROPOSE: "offerintent offerbook",
    Role.SUCCESS: "notifysuccess offerbooked success",
    Role.FAILURE: "notifyfailure nobook nooffer informnomatch informnoinfo nomatch failure sorry",
    Role.MORE: "reqmore",
    Role.BYE: "bye goodbye",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


@lru_cache(maxsize=4096)
def role_of(intent: str) -> Role:
    return _ROLES.get(intent.replace("_", ""), Role.OTHER)
