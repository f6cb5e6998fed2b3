"""Plain English for any shape. It needs no rows and can't drop a value, so it is the last resort."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from everlearn.generation.intents import BAD_NEWS, CONDITIONAL, Role, role_of
from everlearn.generation.lang.base import Clause, Frame, Spellings
from everlearn.generation.lang.en.facts import COUNTED, clause_of, clauses_of, matters, value_of, words_of
from everlearn.generation.lang.en.grammar import in_plural, listed, with_article
from everlearn.generation.lang.en.lexicon import FUNCTION_WORDS, PREPOSITIONS, is_known, is_participle
from everlearn.generation.lang.en.names import flag, name_words, noun_phrase
from everlearn.generation.lang.en.speech_acts import SpeechAct, action, offering, speech_act
from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape, has_records, records
from everlearn.generation.surface import is_question

_ABBREVIATION = re.compile(r"\b(?:id|[b-df-hj-np-tv-z]{2}[a-z]{0,2}|[a-z]{0,2}[b-df-hj-np-tv-z]{2}|\d+g)\b")
_KIND = re.compile(f"is a ({PLACEHOLDER.pattern})")
_MAX_CLAUSES = 3  # in a sentence


def plain(shape: Shape, spellings: Spellings, frames: Sequence[Frame] = ()) -> str:
    """Words each intent in turn, a record at a time, with the outcome first and the questions last."""
    names_domains = len({part.domain for part in shape if part.slot}) > 1
    if names_domains:
        shape, frames = tuple(_with_domain_named(part) for part in shape), ()
    questions = [part for part in shape if _is_open_question(part)]
    statements = [part for part in shape if not _is_open_question(part)]
    if not has_records(shape):
        statements.sort(key=lambda part: role_of(part.intent) not in (Role.SUCCESS, *BAD_NEWS))
    sentences = [
        sentence
        for _, group in groupby(statements, key=lambda part: (part.domain, part.intent))
        for sentence in _placed(tuple(group), shape, frames)
    ]
    if questions:
        sentences.append(f"could you tell me {listed(matters(questions), 'and')}?")
    sentences.sort(key=lambda sentence: sentence.endswith("?"))
    return " ".join(_spelled(sentence[0].upper() + sentence[1:], spellings) for sentence in sentences)


def narrowed(sentence: str, conditions: Shape, spellings: Spellings, frames: Sequence[Frame]) -> str | None:
    if any(_KIND.fullmatch(frame.clause.predicate) for frame in frames):
        return None  # the sentence has a noun of its own
    return _spelled(_with_conditions(sentence, conditions, frames), spellings)


def statement(part: Part) -> str | None:
    """States one item that has no quoted value."""
    if not part.slot:
        return {Role.SUCCESS: "It was successful.", Role.FAILURE: "It failed."}.get(role_of(part.intent))
    clause = clause_of([part])
    return None if clause.is_whole else f"{(clause.subject or 'it').capitalize()} {clause.predicate}."


def _with_domain_named(part: Part) -> Part:
    is_a_noun = part.slot and part.form is not Form.ACTION and noun_phrase(words_of(part))
    named = "_".join([*name_words(part.domain), *name_words(part.slot)])
    return part._replace(slot=named) if is_a_noun and not part.is_flag else part


def _placed(group: Shape, shape: Shape, frames: Sequence[Frame]) -> list[str]:
    """Names the domain if another one has the same slot, since "it" could then be either."""
    first, *rest = _intent(group, frames)
    domain, slots = group[0].domain, {part.slot for part in group if part.slot}
    if domain and any(part.slot in slots and part.domain != domain for part in shape):
        opening = first if first.startswith("I ") else first[0].lower() + first[1:]
        first = f"for the {' '.join(name_words(domain))}, {opening}"
    return [first, *rest]


def _is_open_question(part: Part) -> bool:
    asks = part.asks or speech_act(part.intent).role is Role.REQUEST
    return asks and bool(part.slot) and part.form in (Form.BARE, Form.ASKED)


def _intent(group: Shape, frames: Sequence[Frame]) -> list[str]:
    act = speech_act(group[0].intent)
    actions = [f"would you like to {action(part.slot)}?" for part in group if part.form is Form.ACTION]
    facts = tuple(part for part in group if (part.slot or part.placeholder) and part.form is not Form.ACTION)
    if not facts:
        return actions or [act.alone]
    if act.alone.endswith(" on that.") and not any(map(value_of, facts)):
        return [f"{act.alone.removesuffix('that.')}{listed(matters(facts), 'or')}."]
    if act.role in CONDITIONAL:
        return [sentence for search in _searches(facts) for sentence in _matches(search, act, frames)]
    if act.role in (Role.SELECT, Role.REQUEST) and (choice := _choice(facts)):
        return [choice]
    if role_of(group[0].intent) is Role.OFFER and all(_is_of_a_thing(one, frames) for one in records(facts)):
        return [*_offers(facts, frames), *actions]
    said = [sentence for record in records(facts) for sentence in _record(record, frames)]
    return [*_framed(said, act, has_records(facts)), *actions]


def _framed(facts: list[str], act: SpeechAct, are_several: bool) -> list[str]:
    """Adds what the intent itself says to the sentences of its items."""
    first, *rest = facts
    opening = [act.opening] if act.opening else []
    if act.role is Role.CONFIRM:
        return [*opening, f"please confirm: {first}", *rest, "is that right?"]
    if act.role is Role.REQUEST:
        return [*facts, act.opening or "is that what you would like?"]
    if act.opening.endswith(":"):
        return [f"{act.opening} {first}", *rest]
    if act.role is Role.OFFER and are_several:
        opening = [re.sub(r"^I have an? (\w+)", r"I have some \1s", act.opening)]
    return [*opening, *facts]


def _offers(facts: Shape, frames: Sequence[Frame]) -> Iterator[str]:
    for at, record in enumerate(records(facts)):
        names, thing = _topic(record, frames) or ((), "")
        yield offering(record[0].intent, thing, at > 0)
        yield from _described("it", tuple(part for part in record if part not in names), frames)


def _searches(facts: Shape) -> list[Shape]:
    """Takes records apart only if each has all the slots. One with fewer may share the others' conditions."""
    found = records(facts)
    return found if len({frozenset(part.slot for part in record) for record in found}) == 1 else [facts]


def _matches(facts: Shape, act: SpeechAct, frames: Sequence[Frame]) -> list[str]:
    """Words a count or a search, whose other items are its conditions."""
    heads = (part for part in facts if part.placeholder and (part.slot in COUNTED or part.is_subject))
    head = next((part for part in heads if facts.count(part) == 1), None)
    if head and act.role is not Role.NO_MATCH:
        facts = facts[: facts.index(head)] + facts[facts.index(head) + 1 :]
        if head.is_subject:
            return [f"the only match is {head.placeholder}.", *_described("it", facts, frames)]
    sentence = f"there are {head.placeholder} matches." if head and head not in facts else act.alone
    kinds = (
        one.items[0] for one in frames if one.items[0] in facts and _KIND.fullmatch(one.clause.predicate)
    )
    if kind := next(kinds, None):
        noun = kind.placeholder + ("s" if sentence.endswith("matches.") else "")
        sentence = re.sub(r"match(?:es)?\.$", lambda _: f"{noun}.", sentence)
    return [_with_conditions(sentence, tuple(part for part in facts if part != kind), frames)]


def _with_conditions(sentence: str, conditions: Shape, frames: Sequence[Frame]) -> str:
    """Ends a sentence about matches with what they are and have, and then with what else is true of them."""
    clauses = clauses_of(tuple(part for part in conditions if part.form is not Form.ANY), frames=frames)
    own = [clause.predicate for clause in clauses if not (clause.subject or clause.is_whole)]
    for predicate in list(own):
        if modified := _with_modifiers(sentence, predicate):
            sentence = modified
            own.remove(predicate)
    others = [predicate for predicate in own if not (_has_a_thing(predicate) or _phrase(predicate))]
    facts = _with_subjects(clauses) + [
        one.predicate.replace(": ", " is ", 1) for one in clauses if one.is_whole
    ]
    ignored = matters([part for part in conditions if part.form is Form.ANY])
    if re.search(r"\b(?:are|were|aren't|any|some)\b", sentence) and not is_question(sentence):
        others = list(map(in_plural, others))
        ignored = [re.sub(r" it (.*)", lambda said: f" they {in_plural(said[1])}", one) for one in ignored]
    phrases = list(filter(None, map(_phrase, own)))
    linked = [
        ("", phrases),
        (" with", _things(own)),
        (" when it" if is_question(sentence) else " that", others),
        (" where", facts),
    ]
    ending = "".join(f"{link} {listed(said, 'and')}" for link, said in linked if said)
    if ending and is_question(sentence):  # whose last words may not be the noun
        ending = f",{ending}"
    ending += f", regardless of {listed(ignored, 'or')}" if ignored else ""
    return sentence[:-1] + ending + sentence[-1]


def _with_modifiers(sentence: str, predicate: str) -> str | None:
    """Makes "any puzzle games" of "any games" and "is a puzzle game"."""
    described = re.fullmatch(r"is an? (.+) ([a-z]+)", predicate)
    if not described or not FUNCTION_WORDS.isdisjoint(described[1].split()):
        return None
    before, *after = re.split(rf"(?<= )(?={described[2]}s?\b)", sentence)
    return (
        f"{with_article(before, described[1], ' ' + after[0])}{described[1]} {after[0]}"
        if len(after) == 1
        else None
    )


def _phrase(predicate: str) -> str | None:
    """Makes "near the park" of "is near the park", and "built in 1999" of "was built in 1999"."""
    verb, first, second, *_ = [*predicate.split(), "", ""]
    is_a_phrase = first in PREPOSITIONS or (is_participle(first) and second)
    return predicate.partition(" ")[2] if verb in ("is", "was") and is_a_phrase else None


def _things(predicates: list[str]) -> list[str]:
    """Gives what is had. A denial goes last, so that it can't seem to cover what follows."""
    things = [predicate.removeprefix("has ") for predicate in predicates if _has_a_thing(predicate)]
    return sorted(things, key=lambda thing: thing.startswith("no "))


def _with_subjects(clauses: list[Clause]) -> list[str]:
    """Says each subject once: "the card is not frozen and is not active"."""
    said = []
    for _, group in groupby((one for one in clauses if one.subject), key=_without_determiner):
        run = list(group)
        if run[0].subject == "there":
            said += [f"there {clause.predicate}" for clause in run]
        else:
            said.append(f"{run[0].subject} {listed([clause.predicate for clause in run], 'and')}")
    return said


def _without_determiner(clause: Clause) -> str:
    return re.sub("^(?:the|your) ", "", clause.subject)


def _merged(predicates: list[str]) -> list[str]:
    """Says first what a thing is, and "has" only once: "is a laptop with a pen and a case"."""
    things = _things(predicates)
    merged = [predicate for predicate in predicates if not _has_a_thing(predicate)]
    if kind := next(filter(_KIND.fullmatch, merged), None):
        merged.remove(kind)
        if phrase := next(filter(_phrase, merged), None):
            merged.remove(phrase)
            kind += f" {_phrase(phrase)}"
        elif things:
            kind, things = f"{kind} with {listed(things[:_MAX_CLAUSES], 'and')}", things[_MAX_CLAUSES:]
        merged.insert(0, kind)
    for start in range(0, len(things), _MAX_CLAUSES):
        merged.append(f"has {listed(things[start : start + _MAX_CLAUSES], 'and')}")
    return merged


def _has_a_thing(predicate: str) -> bool:
    verb, first, *_ = [*predicate.split(), ""]
    return verb == "has" and first not in ("not", "been") and not is_participle(first)


def _choice(facts: Shape) -> str | None:
    """Asks which of one slot's values is wanted."""
    words = words_of(facts[0])
    noun = noun_phrase(words)
    if len({part.slot for part in facts}) > 1:
        return None
    if {part.form for part in facts} == {Form.YES, Form.NO}:
        clause = flag(words, True) or Clause(f"has {noun or 'that'}")
        return f"would you prefer that {clause.subject or 'it'} {clause.predicate}, or not?"
    wanted = [part for part in facts if part.form is not Form.ANY]
    ending = "?" if len(wanted) == len(facts) else ", or does it not matter?"
    values = list(map(value_of, wanted))
    if noun and len(values) > 1 and all(values):
        return (
            f"which {'one' if facts[0].is_subject else noun} would you like: {listed(values, 'or')}{ending}"
        )
    if not wanted or not (all(values) or len(wanted) == 1):
        return None
    clause = clause_of(wanted, "or")
    if clause.is_whole or (not all(values) and ending == "?"):
        return None
    return f"would you prefer that {clause.subject or 'it'} {clause.predicate}{ending}"


def _topic(record: Shape, frames: Sequence[Frame]) -> tuple[Shape, str] | None:
    """Finds the item that names the thing which the record describes, and the words for it."""
    named = {frame.items[0]: frame.clause.subject for frame in frames if not frame.clause.predicate}
    kinds = {part.slot.rpartition("_")[0] for part in record if not part.is_name}
    names = [part for part in record if part.is_subject]
    names = names or [
        part for part in record if part.is_name and part.slot.rpartition("_")[0] in kinds - {""}
    ]
    if not (names or any(part.is_name and part not in named for part in record)):
        names = [part for part in record if part in named]
    if len(set(names)) != 1 or (len(names) > 1 and len(names) < len(record)):
        return None
    return tuple(names), listed([named.get(part, part.placeholder) for part in names], "or")


def _is_of_a_thing(record: Shape, frames: Sequence[Frame]) -> bool:
    """In `offer(discount=5%; item=A)`, the item is not what is on offer."""
    topic = _topic(record, frames)
    return topic is not None and (topic[0][0].is_name or topic[0][0] == record[0])


def _record(record: Shape, frames: Sequence[Frame]) -> Iterator[str]:
    """A name is the subject of what follows it."""
    topic = _topic(record, frames)
    if topic is None or len(topic[0]) == len(record):
        return _described("it", record, frames)
    return _described(topic[1], tuple(part for part in record if part not in topic[0]), frames)


def _described(subject: str, items: Shape, frames: Sequence[Frame]) -> Iterator[str]:
    is_a_choice = any(role_of(part.intent) in (Role.SELECT, Role.REQUEST) for part in items)
    clauses = clauses_of(items, "or" if is_a_choice else "and", frames)
    predicates = _merged([clause.predicate for clause in clauses if not (clause.subject or clause.is_whole)])
    # Facts that come first in the act may be what says what "it" is.
    is_known_by_now = subject != "it" or not (clauses and clauses[0].subject)
    for run in _runs(predicates if is_known_by_now else []):
        yield f"{subject} {listed(run, 'and')}."
        subject = "it"
    for run in _runs(_with_subjects(clauses)):
        yield ("" if subject == "it" else f"for {subject}, ") + f"{listed(run, 'and')}."
        subject = "it"
    for run in _runs([] if is_known_by_now else predicates):
        yield f"it {listed(run, 'and')}."
    for clause in (clause for clause in clauses if clause.is_whole):
        yield ("" if subject == "it" else f"for {subject}, ") + f"{clause.predicate}."
        subject = "it"


def _runs(clauses: list[str]) -> Iterator[list[str]]:
    """Shares the clauses out evenly among sentences. One with an "and" of its own ends its sentence."""
    sentences = -(-len(clauses) // _MAX_CLAUSES)
    run: list[str] = []
    for clause in clauses:
        is_compound = bool(re.search(" and (?:is|are|has|have|does|do) |^has .* and ", clause))
        if run and (is_compound or " and " in run[-1] or len(run) * sentences >= len(clauses)):
            yield run
            run = []
        run.append(clause)
    yield from [run] if run else []


def _spelled(sentence: str, spellings: Spellings) -> str:
    """Gives abbreviations their capitals, and names those that the rows give them."""

    def spell(found: re.Match[str]) -> str:
        word = found[0]
        if PLACEHOLDER.match(word) or word in spellings:
            return spellings.get(word, word)
        is_abbreviation = word == "id" or (_ABBREVIATION.fullmatch(word) and not is_known(word))
        return word.upper() if is_abbreviation else word

    return re.sub(rf"{PLACEHOLDER.pattern}\w*|\w+(?:['’]\w+)?", spell, sentence)
