"""A yes is worded as a yes, and a no as a no."""

import re
from dataclasses import dataclass
from itertools import groupby

from everlearn.generation.checker.draft import Draft
from everlearn.generation.english import FUNCTION_WORDS, states_nothing, word_set
from everlearn.generation.glossary import word_pairs
from everlearn.generation.intents import Role, role_of
from everlearn.generation.plain import yes_or_no
from everlearn.generation.senses import senses
from everlearn.generation.shapes import PLACEHOLDER, Form, Part
from everlearn.generation.words import stem, words

_NEGATIONS = word_set("""
    no not none never without neither nor non nothing lacks lack lacking unavailable prohibited
    forbidden banned disallowed excluded excludes excluding
""")
_FOREIGN_NEGATION = re.compile(
    r"\b(?:nicht|kein\w*|ohne|pas|sans|aucune?|no|non|sin|não|sem|senza|niet|geen|zonder|nie|bez|не|нет|без|"
    r"inte|ikke|ingen|yok|değil)\b|ません|ない|なし|不|没|沒|無|无|없|않",
    re.IGNORECASE,
)
_INDIFFERENCE = word_set(
    "any all regardless whatever whichever irrespective either whether matter care mind preference"
)
_CLAUSE_BREAKS = word_set(". , ; : ! ? but and however though although while whereas yet")
_CLAUSE_OPENERS = word_set("with without that which")
_COURTESY = re.compile(r"\b(?:no|not a) (?:problem|worries)\b|\bor not\b|\bif not\b", re.IGNORECASE)
_DENYING = re.compile(r"\bout of\b(?! th)|(?:(?<=is )|(?<=are )|(?<=turned ))off(?![\w-])", re.IGNORECASE)
_FOREIGN_YES = re.compile(r"(?:ja|oui|sí|sì|sim|tak|да|evet)\b|はい|是的|네[, ]", re.IGNORECASE)
_PARTICLE = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:sorry|unfortunately),? )?(yes|yeah|yep|no|nope)"
    r"(?=[,.!]| (?:it|they|there|the|this|that|you)\b)",
    re.IGNORECASE,
)
_SWITCHES = (Form.YES, Form.NO, Form.NONE, Form.ANY)


@dataclass(frozen=True)
class _Clause:
    words: list[str]
    in_doubt: bool  # "not furnished and pet friendly" can be read both ways

    @property
    def negations(self) -> int:
        return sum(word in _NEGATIONS for word in self.words)


def each_kept(draft: Draft, by_name: bool = False) -> str | None:
    parts = [part for part in draft.shape if part.form in _SWITCHES and part.slot]
    if not parts:
        return None
    if not draft.english:
        return _kept_in_any_language(draft, parts)
    clauses = _clauses(draft.template)
    for part in parts:
        same = [other for other in parts if other[:3] == part[:3]]
        is_a_choice = len(set(same)) > 1 and role_of(part.intent) in (Role.SELECT, Role.REQUEST)
        mentions = [(clause, flips) for clause in clauses for flips in _mentions(clause, part, draft)]
        if not (mentions or by_name) and draft.glossary.has_own_words(part, draft.template):
            continue
        if not mentions and draft.is_vouched(part):
            mentions = [(_Clause(words(_PARTICLE.sub("", draft.template)) or draft.tokens, False), 0)]
        if not mentions:
            return f"it says nothing of {part.slot!r}"
        # Records, as in a comparison, each have their own mention.
        meant = same if len(same) > 1 else [part] * len(mentions)
        agreeing = (_agrees(*mention, one, draft) for mention, one in zip(mentions, meant, strict=False))
        if not is_a_choice and not (len(meant) == len(mentions) and all(agreeing)):
            return f"it does not clearly say that {part.slot!r} is {part.form}"
        if not (draft.is_pin or draft.is_vouched(part) or _is_idiomatic(part, clauses, draft)):
            return f"it words {part.slot!r} as no row does"
    answers = {particle.lower() in ("no", "nope") for particle in _PARTICLE.findall(draft.template)}
    if answers - {part.form is not Form.YES for part in parts}:
        return "its yes or no is not the act's"
    return None


def no_stray_answer(draft: Draft) -> str | None:
    """A denial, or a yes, that answers to nothing in the act."""
    if not draft.english or draft.roles & {Role.FAILURE, Role.OTHER}:
        return None
    parts = [part for part in draft.shape if part.form in _SWITCHES]
    if _PARTICLE.search(_COURTESY.sub("", draft.template)) and len({part.form for part in parts}) != 1:
        return "it opens with a yes or a no that the act does not hold"
    if len(draft.shape) == 1 and parts:
        return None
    for clause in _clauses(_PARTICLE.sub("", draft.template)):
        is_explained = any(_mentions(clause, part, draft) for part in parts) or (
            any(part.form is Form.ANY for part in parts) and _INDIFFERENCE.intersection(clause.words)
        )
        if set(clause.words) & _NEGATIONS and not is_explained:
            return "it denies something that the act does not"
    return None


def _kept_in_any_language(draft: Draft, parts: list[Part]) -> str | None:
    if unproven := next((part for part in parts if not draft.is_vouched(part)), None):
        return f"outside English, only a stored row may word {unproven.slot!r}"
    only_affirms = all(part.form is Form.YES for part in parts) and Role.FAILURE not in draft.roles
    if only_affirms and _FOREIGN_NEGATION.search(PLACEHOLDER.sub(" ", draft.template)):
        return "it denies something, where the act says yes"
    if all(part.form is Form.NO for part in parts) and _FOREIGN_YES.match(draft.template):
        return "it opens with a yes, where the act says no"
    return None


def _is_idiomatic(part: Part, clauses: list[_Clause], draft: Draft) -> bool:
    """Against "the room is wifi": the item's words stand as in some row, or in a frame for the name."""
    name = draft.glossary.name_words(part.slot)
    if part.form is Form.ANY or yes_or_no(" ".join(name), part.form is Form.YES).removeprefix(
        "it "
    ) in " ".join(draft.tokens):
        return True
    said = " ".join(word for word in name if word not in ("has", "serves", "offers"))
    if len(name) > 1 and re.search(
        rf"\b(?:there is(?: no| a)?|has(?: no)?) {re.escape(said)}\b", " ".join(draft.tokens)
    ):
        return True
    pairs = [
        pair
        for clause in clauses
        if _mentions(clause, part, draft)
        for pair in list(word_pairs(" ".join(clause.words)))[1:]
        if any(_mentions(_Clause([word], False), part, draft) for word in pair)
    ]
    is_a_thing = name[:1] in (["has"], ["serves"], ["offers"]) and {"with", "without", "no"}.intersection(
        dict(pairs)
    )
    return bool(is_a_thing) or (bool(pairs) and set(pairs) <= draft.glossary.pairs)


def _agrees(clause: _Clause, flips: int, part: Part, draft: Draft) -> bool:
    if part.form is Form.ANY:
        return bool(_INDIFFERENCE.intersection(clause.words if len(draft.sentences) > 1 else draft.tokens))
    negations = clause.negations + flips
    if role_of(part.intent) is Role.FAILURE and "no" in clause.words[:3]:
        negations -= 1  # the one of "there is no hotel"
    name_denies = bool(_NEGATIONS.intersection(draft.glossary.name_words(part.slot)))
    denies = (part.form is not Form.YES) != name_denies
    is_indifferent = not {"care", "matter", "mind"}.isdisjoint(clause.words)
    return negations == denies and not clause.in_doubt and not is_indifferent


def _mentions(clause: _Clause, part: Part, draft: Draft) -> list[int]:
    """For each word that names the item, whether it turns it round, as "unfurnished" and "pet-free" do."""
    name = [sense for sense in draft.glossary.name_senses(part.slot) if sense.isdisjoint(_NEGATIONS)]
    is_free = any("free" in sense for sense in name)
    key = frozenset(["free"]) if is_free else name[0] if name else frozenset()
    found = []
    for word, following in zip(clause.words, [*clause.words[1:], ""], strict=True):
        is_plain = states_nothing(word) or word in _NEGATIONS
        if senses(word) & key or stem(word) == stem(part.slot):
            found.append(int(following == "free" and not is_free))
        elif word.startswith(("un", "non")) and senses(word[2 + word.startswith("non") :] or word) & key:
            found.append(int(word not in _NEGATIONS))
        elif not is_plain and not draft.is_own(word) and len(name) > 1 and _is_synonym(word, part, draft):
            found.append(0)
    return found


def _is_synonym(word: str, part: Part, draft: Draft) -> bool:
    """Only where no row says the name itself. Otherwise "unfortunately" would come to mean "no parking"."""
    is_said = any(map(draft.glossary.has_seen, draft.glossary.name_words(part.slot)[-1:]))
    return not is_said and draft.is_learned_cue(word, part)


def _clauses(template: str) -> list[_Clause]:
    clauses: list[_Clause] = []
    after_break = ""
    for is_break, run in groupby(
        words(_DENYING.sub("not", _COURTESY.sub("", template))), _CLAUSE_BREAKS.__contains__
    ):
        tokens = list(run)
        if is_break:
            after_break = tokens[-1]
            continue
        starts = [0, *(at for at, word in enumerate(tokens) if at and _opens_clause(tokens, at))]
        for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
            goes_on = not start and after_break in ("and", ",") and clauses and clauses[-1].negations
            is_bare = len(tokens) < 3 and tokens[0] not in FUNCTION_WORDS and not tokens[0].endswith("s")
            in_doubt = bool(goes_on and is_bare and clauses[-1].words != ["no"])
            clauses.append(_Clause(tokens[start:end], in_doubt))
    return clauses


def _opens_clause(tokens: list[str], at: int) -> bool:
    """The "with" of "does not come with parking" opens none."""
    if tokens[at] == "with":
        return "not" not in tokens[max(at - 3, 0) : at]
    return tokens[at] in _CLAUSE_OPENERS
