"""Finds new labels that look like another spelling of a label."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from everlearn.core.errors import excerpt

_ALIKE = 0.9  # "lock_card" and "unlock_card" are just below it
_MAX_NEW = 200  # each is compared with every label
_SEPARATORS = re.compile(r"(?<=\w)[\s_.\-]+(?=[^\W\d])")


def spelling_twins(labels: Collection[str], known: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs each of `labels` that is new with a known or earlier one that is spelled nearly the same."""
    taken = set(known)
    new = [label for label in dict.fromkeys(labels) if label not in taken][:_MAX_NEW]
    by_spelling = {_spelling(label): label for label in known} if new else {}
    for label in new:
        spelling = _spelling(label)
        letters = set(spelling)
        # A quick test first, which every slip passes: each letter that only one has is a mismatch.
        near = [
            one for one in by_spelling if len(letters ^ set(one)) <= (1 - _ALIKE) * len(spelling + one) + 1
        ]
        for other in get_close_matches(spelling, near, cutoff=0.8):
            if _is_slip(spelling, other):
                yield label, by_spelling[other]
                break
        by_spelling.setdefault(spelling, label)


def twin_note(label: str, other: str) -> str:
    return (
        f"the new label {excerpt(label)} is spelled much like {excerpt(other)}. "
        "If they are one label, rename the first to the second"
    )


def _spelling(label: str) -> str:
    return _SEPARATORS.sub("", label[:100].casefold())


def _is_slip(one: str, other: str) -> bool:
    """Labels that differ in a number, or only in the order of their words, are meant to differ."""
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    is_transposed = sorted(one) == sorted(other) and sum(map(str.__ne__, one, other)) == 2
    return is_transposed or bool(get_close_matches(one, [other], cutoff=_ALIKE))
