"""Shallow English syntax: cuts a sentence into simple clauses, and finds the marks of a garbled one."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from everlearn.generation.lang.base import Clause, Description
from everlearn.generation.lang.en.lexicon import (
    CONJUNCTIONS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    QUESTION_WORDS,
    is_participle,
    lemmas,
    verb_form,
    word_set,
)
from everlearn.generation.lang.en.names import name_words
from everlearn.generation.shapes import OPEN, PLACEHOLDER, Part, Shape
from everlearn.generation.surface import is_question, sentences
from everlearn.generation.words import is_placeholder, is_word, words

_BREAK = re.compile(
    r"((?:[,;]|(?: as well as| and| but| that| which| while| whereas| because| with)(?= ))+) "
)
_FINITE = word_set("is are was were has have does do can isn't aren't wasn't hasn't doesn't can't cannot")
_AUXILIARIES = _FINITE | word_set("am had did will would could shall should may might must")
_DETERMINERS = word_set("a an the its their your our my")
_NEVER_LAST = _DETERMINERS | word_set("and or but of with very")
_COURTESIES = word_set("please hello hi hey welcome thanks bye goodbye sorry congratulations")
_PRONOUNS = word_set("i you we it they he she there that this")
# They speak of the people in the dialog, of the future, or of something said before.
_NOT_DESCRIBING = word_set("""
    i you we me us my your our it they them there this these those will would should if so because than when
    where who too again another other others either neither both only just still yet even well is are
""")
_CLAUSE_OPENERS = CONJUNCTIONS | QUESTION_WORDS | _PRONOUNS | word_set("if as since once until before after")
_MAX_SUBJECT, _MAX_PREDICATE = 5, 9  # words


def descriptions(template: str, shape: Shape) -> list[Description]:
    """Cuts a row into the simple clauses that describe something."""
    names = [part.placeholder for part in shape if part.is_name]
    clauses = [clause for sentence in sentences(template) for clause in _simple_clauses(sentence, names)]
    found = (one for clause in clauses for one in (_of_a_thing(clause, shape), _of_a_noun(clause)))
    return [one for one in found if one]


def kinds(template: str, shape: Shape) -> list[Part]:
    """Finds the values that end a noun phrase after "is a", a name or a count."""
    leads = [re.escape(part.placeholder) for part in shape if part.is_subject or part.is_count]
    lead = "|".join([r"(?:\bis|'s) an?(?: [\w-]+| " + PLACEHOLDER.pattern + "){0,2}", *leads])
    found = []
    for part in (part for part in shape if part.placeholder and not part.is_name):
        phrase = re.search(rf"(?:{lead}) {re.escape(part.placeholder)}s?(?:[.,!?]| (\w+))", template)
        word = phrase and phrase[1]
        if phrase and (not word or word in FUNCTION_WORDS | PREPOSITIONS or _is_inflected_verb(word)):
            found.append(part)
    return found


def _is_inflected_verb(word: str) -> bool:
    return is_participle(word) or (_is_third_person(word) and "NOUN" not in lemmas(word))


def _of_a_thing(clause: Clause, shape: Shape) -> Description | None:
    """Reads a clause whose subject is a value, or a pronoun."""
    verb, *rest = clause.predicate.split()
    if verb in ("are", "were", "have", "do", "aren't") or (
        verb == "is" and PLACEHOLDER.fullmatch(" ".join(rest))
    ):
        return None
    found = Description(Clause(clause.predicate), is_neutral=_is_neutral(clause))
    if clause.subject in ("it", "which"):
        return found._replace(is_of_pronoun=True)
    named = [part for part in shape if part.placeholder and part.placeholder in clause.subject]
    if not named or "'" in clause.subject:
        return None
    part = max(named, key=lambda part: part.is_subject)
    allowed = {"the", "your", "our", part.placeholder, *filter(str.isalpha, name_words(part.slot))}
    naming = " ".join(word for word in clause.subject.split() if word in allowed)
    if (
        PREPOSITIONS.isdisjoint(clause.subject.split())
        and part.placeholder in naming
        and (part.is_subject or naming == clause.subject)
    ):
        return found._replace(topic=part.slot, naming=naming.replace(part.placeholder, "{}"))
    return None


def _of_a_noun(clause: Clause) -> Description | None:
    """Reads a clause that has its own subject. "Order [id] has left" also tells how to say that one has."""
    subject = clause.subject
    if OPEN in subject and OPEN not in clause.predicate:
        subject = re.sub(rf"(?: (?:{'|'.join(PREPOSITIONS)}))? ?{PLACEHOLDER.pattern}", "", subject).strip()
        subject = subject if subject.partition(" ")[0] in _DETERMINERS else f"the {subject}"
    first, *others = subject.split()
    nouns = others if first in _DETERMINERS else [first, *others]
    is_a_noun = nouns and all(word.isalpha() and word not in FUNCTION_WORDS - {"of", "per"} for word in nouns)
    if not is_a_noun or first in ("a", "an"):
        return None
    subject = " ".join(["the" if first in ("its", "their") else first, *others])
    return Description(Clause(clause.predicate, subject), is_neutral=_is_neutral(clause))


def _is_neutral(clause: Clause) -> bool:
    verb, *rest = clause.predicate.split()
    return verb in ("is", "are", "has") and not any(map(is_participle, rest)) and not rest[0].endswith("ing")


def _simple_clauses(sentence: str, names: Collection[str]) -> Iterator[Clause]:
    """`names` are the placeholders that are surely no numbers."""
    if is_question(sentence):
        return
    text = re.sub(r"\b([Ii]t)['’]s\b(?! been| got)", r"\1 is", sentence.rstrip(".!"))
    parts = _BREAK.split(re.sub(r" also\b|^Also,? ", "", text[:1].lower() + text[1:]))
    subject: str | None = None
    lists_things = False
    for link, segment in zip(["", *parts[1::2]], parts[::2], strict=True):
        said = segment.split()
        at = _verb_at(said, names)
        if at is not None:
            subject = " ".join(said[:at]) or ("which" if link.endswith(("that", "which")) else subject)
            said = said[at:]
            lists_things = said[0] == "has"
        elif said and (link.endswith("with") or lists_things) and _is_a_noun_phrase(said):
            said, lists_things = ["has", *said], True
        else:
            subject, lists_things = None, False
        if subject:
            yield from (Clause(" ".join(one), subject) for one in _predicates(said) if _describes(one))


def flaw(sentence: str, shape: Shape) -> str | None:
    """Finds words that no sound sentence has together. Rows have them too, and a network learns them."""
    said, names = words(sentence), {part.placeholder for part in shape if part.is_subject}
    for word, following in pairwise(said):
        if word in ("a", "an") and following in names:
            return f"{word} {following}"
        is_cut_off = word in _NEVER_LAST and following in (".", ",", "!") and not is_question(sentence)
        is_doubled = word == following and is_word(word)
        if (
            is_cut_off
            or is_doubled
            or (word in _DETERMINERS and following in _DETERMINERS | _FINITE - {"can"})
        ):
            return f"{word} {following}"
    for at in (at for at, word in enumerate(said) if word == "is"):
        if (second := _second_verb(said[at + 1 :])) and said[at - 1] == "it":
            return f"it is ... {second}"
    return sentence if _is_a_fragment(sentence, said) else None


def _second_verb(rest: Sequence[str]) -> str | None:
    """Finds the verb in "it is runs on", or in "it is phone number is"."""
    if len(rest) > 1 and _is_third_person(rest[0]) and (rest[1] in FUNCTION_WORDS or is_placeholder(rest[1])):
        return rest[0]
    for word in rest[:4]:
        if word in ("is", "are", "has"):
            return word
        if word in _CLAUSE_OPENERS or not is_word(word):
            break
    return None


def _is_a_fragment(sentence: str, said: Sequence[str]) -> bool:
    if OPEN not in sentence or is_question(sentence) or (_AUXILIARIES | _PRONOUNS | _COURTESIES) & set(said):
        return False
    opens_with_a_verb = lemmas(said[0]).get("VERB") == said[0]
    verbs = (word for word in said[:-2] if _is_third_person(word) or is_participle(word) or word[0] == "'")
    return not (opens_with_a_verb or any(verbs) or any(lemmas(word).keys() == {"VERB"} for word in said))


def _is_third_person(word: str) -> bool:
    verb = lemmas(word).get("VERB")
    return verb is not None and verb != word and verb_form(verb, "VBZ") == word


def _verb_at(said: list[str], names: Collection[str]) -> int | None:
    """In "[count] places in town", "places" is no verb."""
    for at, word in enumerate(said[: min(_MAX_SUBJECT + 1, len(said) - 1)]):
        has_a_subject = at == 0 or said[0] in ("it", "the", "our", "your", *names)
        is_followed = said[at + 1] in FUNCTION_WORDS - _FINITE - {"of"} or OPEN in said[at + 1]
        is_a_verb = is_followed or "NOUN" not in lemmas(word) or said[:at] in (["it"], *([n] for n in names))
        follows_an_article = at > 0 and said[at - 1] in _DETERMINERS
        if word in _FINITE or (
            _is_third_person(word) and has_a_subject and is_a_verb and not follows_an_article
        ):
            return None if said[0] in PREPOSITIONS else at
    return None


def _is_a_noun_phrase(said: list[str]) -> bool:
    opens = said[0] in ("a", "an", "no") or is_placeholder(said[0])
    return opens and "NOUN" in lemmas(said[-1]) and len(said) > 1


def _predicates(said: list[str]) -> Iterator[list[str]]:
    """Gives the whole, and its parts where a preposition opens another value's phrase."""
    yield said
    values = [at for at, word in enumerate(said) if OPEN in word]
    cuts = [
        cut
        for first, second in pairwise(values)
        if (
            cut := next(
                (at for at in range(second - 1, first, -1) if said[at] in PREPOSITIONS - {"of"}), None
            )
        )
    ]
    if not {"from", "between"}.isdisjoint(said):  # one end of a span makes no clause by itself
        cuts = [cut for cut in cuts if said[cut] not in ("to", "until")]
    for start, end in pairwise([0, *cuts, len(said)] if cuts else []):
        if start == 0:
            yield said[:end]
        elif said[0] == "is" or said[start + 1] == "the":
            yield ["is", *said[start:end]]
        elif said[1] in PREPOSITIONS or is_placeholder(said[1]):
            yield [said[0], *said[start:end]]  # "arrives in [city] at [time]"


def _describes(predicate: list[str]) -> bool:
    last = predicate[-1]
    is_phrasal = last in ("out", "off", "up", "through", "on") and any(map(is_participle, predicate[-2:-1]))
    is_whole = OPEN in last or is_phrasal or last not in FUNCTION_WORDS
    has_marks = re.search(r"[:()\"]", PLACEHOLDER.sub("", "".join(predicate)))
    is_short = 1 < len(predicate) <= _MAX_PREDICATE and not has_marks
    return bool(is_short and is_whole and _NOT_DESCRIBING.isdisjoint(map(str.lower, predicate[1:])))
