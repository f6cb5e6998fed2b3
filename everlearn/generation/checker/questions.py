"""Each request is asked, and nothing else is."""

import re
from itertools import groupby, pairwise

from everlearn.generation.checker.draft import Draft
from everlearn.generation.english import FUNCTION_WORDS, HARMLESS
from everlearn.generation.intents import Role
from everlearn.generation.senses import DIRECTIONS, KINDS, senses
from everlearn.generation.shapes import Part
from everlearn.generation.words import is_placeholder, is_word, stem, words

_OPEN_QUESTION = re.compile(
    r"(?:^|, |\band )(?:(?:for|at|on|in|to|from) )?(?:when|where|who|which|how (?:many|much|long)|"
    r"what(?! about| do you (?:think|say)| else| more| other))\b",
    re.IGNORECASE,
)
_CHECKING = re.compile(r"\b(?:that|this) (?:work|suit|sound|be ok|ok)", re.IGNORECASE)
_NEVER_ASK = {Role.INFORM, Role.COUNT, Role.SUCCESS, Role.FAILURE, Role.BYE}
_MAX_MATCHED = 12


def each_request_asked(draft: Draft) -> str | None:
    requests = [part for part in draft.shape if part.asks and part.slot]
    if not requests or (len(draft.shape) == 1 and draft.is_pin and not requests[0].placeholder):
        return None  # a pin's words can be about nothing else
    if not draft.questions and (draft.english or not draft.is_vouched(requests[0])):
        return "it asks no question"
    if len(requests) == 1 and (draft.is_pin or draft.is_vouched(requests[0])):
        return None
    asked = words(" ".join(draft.questions))
    for part in (part for part in requests if not draft.is_vouched(part)):
        if part.placeholder and part.placeholder not in asked:
            return f"it states {part.slot!r}, and does not ask about it"
        if not (draft.english or part.placeholder or any(_is_cue(word, part, draft) for word in asked)):
            return f"it does not ask for {part.slot!r}"
    open_requests = list(dict.fromkeys(part for part in requests if not part.placeholder))
    return _one_clause_each(open_requests, draft) if draft.english else None


def _one_clause_each(requests: list[Part], draft: Draft) -> str | None:
    """Each request takes a part of a question for itself, as "when" and "where" do."""
    clauses = [(question, clause) for question in draft.questions for clause in _clauses(words(question))]

    def fitting(part: Part) -> set[int]:
        named = {at for at, (_, clause) in enumerate(clauses) if _asks_for(clause, part, draft)}
        return named or {
            at for at, (question, _) in enumerate(clauses) if draft.glossary.vouches(part, question)
        }

    fits = {part: fitting(part) for part in requests}
    if len(fits) > _MAX_MATCHED or (taken := _one_each(list(fits.values()))) is None:
        return f"it does not ask for {min(fits, key=lambda part: len(fits[part])).slot!r}"
    spare = (clause for at, (_, clause) in enumerate(clauses) if at not in taken)
    if not draft.is_pin and any(
        _is_a_request(one, draft) for one in spare if not any(map(is_placeholder, one))
    ):
        return "it asks for more than the act does"
    return None


def question_last(draft: Draft) -> str | None:
    if draft.shape[-1].asks and draft.questions and draft.questions[-1] != draft.sentences[-1]:
        return "it does not end with the question that the act ends with"
    return None


def no_stray_question(draft: Draft) -> str | None:
    if any(part.asks for part in draft.shape) or not draft.questions:
        return None
    is_open = any(map(_OPEN_QUESTION.search, draft.questions))
    only_checks = all(map(_CHECKING.search, draft.questions)) and Role.INFORM in draft.roles
    if (draft.roles <= _NEVER_ASK and not only_checks) or (
        is_open and not draft.roles & {Role.SELECT, Role.OTHER, Role.REQUEST}
    ):
        return "it asks something that the act does not"
    return None


def _clauses(tokens: list[str]) -> list[list[str]]:
    """Clauses share words: "when and where are you leaving", "when do you leave or arrive"."""
    breaks = {",", "and", "?", ".", "!"} | ({"or"} if "arrive" in tokens else set())
    found = [list(run) for is_break, run in groupby(tokens, breaks.__contains__) if not is_break]
    for clause in found[:-1]:
        is_bare = len(clause) < 4 and all(word in FUNCTION_WORDS or _kinds([word]) for word in clause)
        if is_bare and _kinds(clause):
            clause += [word for word in found[-1] if senses(word) & {"depart", *DIRECTIONS}]
    for earlier, clause in pairwise(found):
        if len(clause) < 3 and not _kinds(clause) and senses(clause[0]) & {"depart", "arrive", *DIRECTIONS}:
            clause[:0] = [word for word in earlier if _kinds([word])][:1]
    return found


def _kinds(clause: list[str]) -> frozenset[str]:
    """What the clause asks for, going by its first word that tells: a date, a place, a count."""
    telling = (word for word, following in pairwise([*clause, ""]) if word != "number" or following == "of")
    return next(filter(None, (senses(word).intersection(KINDS) for word in telling)), frozenset())


def _asks_for(clause: list[str], part: Part, draft: Draft) -> bool:
    name = draft.glossary.name_senses(part.slot)
    own = frozenset().union(*name)
    heard = frozenset().union(*map(senses, clause), ["depart"] if "from" in clause else [])
    if bool(own & DIRECTIONS) != bool(heard & DIRECTIONS):
        return False
    kinds = (
        name[0] & {"count"} or name[-1].intersection(KINDS) or name[0].intersection(KINDS) if name else set()
    )
    if part.slot.endswith("_number") and "count" in kinds:  # `order_number` is no count
        kinds = frozenset()
    if len(name) == 1 and "people" in own:
        return "count" in _kinds(clause)
    if "stay" in own and "long" in clause:
        return True
    if not kinds or part.slot.endswith("name"):
        is_about_another = _kinds(clause[:3]) and not _kinds(clause[:3]) & own
        telling = frozenset().union(*name[:-1]) if part.slot.endswith("_name") else own
        is_named = any(senses(word) & own for word in clause if word not in ("what", "which")) or bool(
            heard & telling
        )
        is_spelled = any(word == part.slot.replace("_", "") for word in clause)
        return (is_spelled or not is_about_another) and (
            is_named or any(_is_cue(word, part, draft) for word in clause)
        )
    if not kinds & _kinds(clause):
        return not _kinds(clause) and any(_is_cue(word, part, draft) for word in clause)
    if "count" in kinds:
        return len(name) == 1 or any(sense & heard for sense in name[1:])
    if "place" in kinds and own & {"depart", "arrive"}:
        return ("depart" in own) == ("depart" in heard)
    if "arrive" in own:
        return "arrive" in heard
    return not ("depart" in own and "arrive" in heard and "going" not in clause)


def _is_cue(word: str, part: Part, draft: Draft) -> bool:
    is_learned = is_word(word) and stem(word) not in HARMLESS and draft.is_learned_cue(word, part)
    return is_learned or stem(word) == stem(part.slot)


def _is_a_request(clause: list[str], draft: Draft) -> bool:
    if "else" in clause or "other" in clause:
        return False
    return bool(_kinds(clause[:6])) or any(
        _asks_for(clause, other, draft) for other in draft.glossary.requests
    )


def _one_each(fitting: list[set[int]], taken: frozenset[int] = frozenset()) -> frozenset[int] | None:
    """A different clause for each request, if there is a way."""
    if not fitting:
        return taken
    if len(set().union(*fitting) - taken) < len(fitting):
        return None
    ways = (_one_each(fitting[1:], taken | {at}) for at in sorted(fitting[0] - taken))
    return next((way for way in ways if way is not None), None)
