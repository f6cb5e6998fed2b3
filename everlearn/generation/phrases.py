"""Cuts an English sentence into a head and phrases, such as "with a [size] screen", that fit other heads."""

import re
from collections.abc import Iterator

from everlearn.generation.grammar import listed
from everlearn.generation.shapes import PLACEHOLDER
from everlearn.generation.surface import is_question, sentences

_HAVING = r"(?:that |which )?(?:it )?(?:also )?(?:has|have|with|features|featuring|comes with|offers)"
_BEING = r"(?:that |which )?(?:it )?(?:is |are )?(?:also )?"
_PLACING = r"(?:not )?(?:used |good )?(?:in|from|near|for|located|part of) "
_BREAK = re.compile(
    r",? (?:and|but) |, | (?=(?:that |which )?(?:has|have|with|features|comes with) |"
    r"(?:that|which|if|serving|good for) |(?:in|from) (?:the|any) |near )"
)
_DONE = re.compile(r"(?:found|been|got|made|to|\w+ed) ")
_VERB = re.compile(
    r"\b(?:is|are|has|have|found|recommend|suggest|try|costs|leaves|departs)\b|'s\b", re.IGNORECASE
)
_DANGLING = re.compile(
    r"\b(?:is|are|has|have|an?|the|it|that|which|comes?|also|located|both|not|of|for|if)$", re.IGNORECASE
)


def heads(template: str) -> Iterator[str]:
    """The first sentence, ended early."""
    first = sentences(template)[0]
    for found in () if is_question(first) else _BREAK.finditer(first):
        head = first[: found.start()]
        if (
            _VERB.search(head)
            and not _DANGLING.search(head)
            and not head.startswith(("If ", "In ", "For ", "With "))
        ):
            yield head + "."


def phrases(template: str) -> Iterator[str]:
    """Each starts with "with" or "that", or with a word that can follow "it is"."""
    for sentence in sentences(template):
        has = False
        for part in (
            () if is_question(sentence) else _BREAK.split(re.sub(r"^It\b", "it", sentence.rstrip(".!")))
        ):
            had = re.fullmatch(rf"{_HAVING} (.+)", part)
            placed = re.fullmatch(rf"{_BEING}({_PLACING}.+)", part)
            thing = had[1] if had else part if has and not placed and not _VERB.search(part) else ""
            has = bool(thing)
            # Neither "with [airline]" nor "have found a flight" is a thing had.
            is_described = re.search("[a-z]{3}", PLACEHOLDER.sub("", thing)) and not _DONE.match(thing)
            if part.startswith(("that ", "serving ")) and not (had or placed or _DANGLING.search(part)):
                yield part
            elif is_described and not (_DANGLING.search(thing) or _VERB.search(thing)):
                yield f"with {thing}"
            elif placed and not (_DANGLING.search(placed[1]) or _VERB.search(placed[1])):
                yield placed[1]


def as_sentences(found: list[str]) -> list[str]:
    things, places = _sorted_out(found)
    if found and found[0].startswith("that "):  # for the checker alone: its verb may be plural
        return [f"They {found[0].removeprefix('that ')}."]
    return [
        f"It {verb} {listed(group, 'and')}." for verb, group in (("has", things), ("is", places)) if group
    ]


def attached(head: str, found: list[str]) -> str:
    """The head's first sentence, made longer by the phrases."""
    things, places = _sorted_out(found)
    first, *rest = sentences(head)
    short = [place for place in places if place.startswith(("in ", "near ", "from ", "for ", "serving "))]
    clauses = [
        place[5:] if place.startswith("that ") else f"are {place}" for place in places if place not in short
    ]
    short += [f"with {listed(things, 'and')}"] if things else []
    short += [f"{'and' if ' that ' in first else 'that'} {listed(clauses, 'and')}"] if clauses else []
    return " ".join([first[:-1], " ".join(short) + first[-1], *rest])


def _sorted_out(found: list[str]) -> tuple[list[str], list[str]]:
    """Denials come last, where "no" can't be read as covering what follows."""
    ordered = sorted(found, key=lambda phrase: bool(re.search(r"\bnot?\b", phrase)))
    things = [phrase.removeprefix("with ") for phrase in ordered if phrase.startswith("with ")]
    return things, [phrase for phrase in ordered if not phrase.startswith("with ")]
