"""The intents that dialog corpora share, by what they do. Any other is known only from its rows."""

from enum import Enum, auto

from everlearn.generation.caching import MIB, memoized


class Role(Enum):
    """What an intent does in a dialog."""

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
    NO_MATCH = auto()
    MORE = auto()
    BYE = auto()
    OTHER = auto()


# Their items are conditions, so "no hotel in the north with parking" can't be split into two statements.
CONDITIONAL = (Role.COUNT, Role.ONLY, Role.NO_MATCH)
BAD_NEWS = (Role.FAILURE, Role.NO_MATCH)

_NAMES = {
    Role.INFORM: "inform compare",
    Role.COUNT: "informcount",
    Role.ONLY: "informonlymatch",
    Role.OFFER: "offer recommend suggest",
    Role.REQUEST: "request ask",
    Role.CONFIRM: "confirm",
    Role.SELECT: "select",
    Role.PROPOSE: "offerintent offerbook",
    Role.SUCCESS: "notifysuccess offerbooked success",
    Role.FAILURE: "notifyfailure nobook failure sorry",
    Role.NO_MATCH: "nooffer informnomatch nomatch",
    Role.MORE: "reqmore",
    Role.BYE: "bye goodbye",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


@memoized(MIB)
def role_of(intent: str) -> Role:
    """Looks the intent up without its underscores: `req_more` and `reqmore` are one."""
    return _ROLES.get(intent.replace("_", ""), Role.OTHER)
