"""Dialog acts, and the notations that they are written in."""

from everlearn.acts.items import Act, Item, with_domain
from everlearn.acts.parsing import parse_act

__all__ = ["Act", "Item", "parse_act", "with_domain"]
