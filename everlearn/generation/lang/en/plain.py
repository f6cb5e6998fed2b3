"""Plain English for any shape. It needs no rows and can't drop a value, so it is the last resort."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from everlearn.generation.intents import BAD_NEWS, CONDITIONAL, Role, role_of
from everlearn.generation.lang.base import Spellings
from everlearn.generation.lang.en.grammar import listed
from everlearn.generation.lang.en.lexicon import (
    PREPOSITIONS,
    is_adjective,
    is_known,
    is_participle,
    is_plural,
    lemmas,
    plural,
    singular,
)
from everlearn.generation.lang.en.names import (
    Clause,
    flag,
    name_words,
    noun_phrase,
    takes_plural_verb,
    with_value,
)
from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape, has_records, records

# What an intent says by itself: by its name without underscores, or else by its role.
_SENTENCES: dict[str | Role, str] = {
    **dict.fromkeys(["greet", "greeting", "hello"], "Hello."),
    **dict.fromkeys(["thank", "thanks", "thankyou"], "Thank you."),
    **dict.fromkeys(["book", "offerbooked"], "The booking is made."),
    "welcome": "You are welcome.",
    "affirm": "Yes.",
    "negate": "No.",
    "offerbook": "Would you like to book it?",
    "nobook": "Sorry, the booking could not be made.",
    "informnoinfo": "Sorry, I have no information on that.",
    Role.INFORM: "I have some information for you.",
    Role.COUNT: "I found some matches.",
    Role.ONLY: "There is only one match.",
    Role.OFFER: "I have an option for you.",
    Role.REQUEST: "Could you tell me more?",
    Role.CONFIRM: "Is that right?",
    Role.SELECT: "Which would you prefer?",
    Role.PROPOSE: "Would you like to go ahead?",
    Role.SUCCESS: "That is done.",
    Role.FAILURE: "Sorry, that did not work.",
    Role.NO_MATCH: "Sorry, I found no match.",
    Role.MORE: "Can I help with anything else?",
    Role.BYE: "Goodbye.",
}
# An intent that we don't know may still start with a verb that says what it does, as `verify_address` does.
_VERBS = {
    **dict.fromkeys(["confirm", "verify"], Role.CONFIRM),
    **dict.fromkeys(["request", "ask"], Role.REQUEST),
    **dict.fromkeys(["offer", "recommend", "suggest"], Role.OFFER),
    **dict.fromkeys(["inform", "notify", "report", "tell", "give", "provide", "show"], Role.INFORM),
}
_DIRECTIONS = {"from": "source", "to": "destination"}
_QUANTITIES = ("amount", "total", "sum", "quantity", "balance")
_COUNTED = {"count": "matches", "choice": "options"}
_ABBREVIATION = re.compile(r"\b(?:id|[b-df-hj-np-tv-z]{2}[a-z]{0,2}|[a-z]{0,2}[b-df-hj-np-tv-z]{2}|\d+g)\b")
_MAX_CLAUSES = 3  # in a sentence


def plain(shape: Shape, spellings: Spellings) -> str:
    """Words each intent in turn, a record at a time, with the outcome first and the questions last."""
    names_domains = len({part.domain for part in shape if part.slot}) > 1
    if names_domains:
        shape = tuple(_with_domain_named(part) for part in shape)
    questions = [part for part in shape if _is_open_question(part)]
    statements = [part for part in shape if not _is_open_question(part)]
    if not has_records(shape):
        statements.sort(key=lambda part: role_of(part.intent) not in (Role.SUCCESS, *BAD_NEWS))
    sentences = [
        sentence
        for _, group in groupby(statements, key=lambda part: (part.domain, part.intent))
        for sentence in _intent(tuple(group))
    ]
    if questions:
        sentences.append(f"could you tell me {listed(list(dict.fromkeys(map(_asked, questions))), 'and')}?")
    sentences.sort(key=lambda sentence: sentence.endswith("?"))
    return " ".join(_spelled(sentence[0].upper() + sentence[1:], spellings) for sentence in sentences)


def narrowed(sentence: str, conditions: Shape, spellings: Spellings) -> str:
    return _spelled(_with_conditions(sentence, conditions), spellings)


def statement(part: Part) -> str | None:
    """States one item that has no quoted value."""
    if not part.slot:
        return {Role.SUCCESS: "It was successful.", Role.FAILURE: "It failed."}.get(role_of(part.intent))
    clause = _clause([part], "and")
    return None if clause.is_label else f"{(clause.subject or 'it').capitalize()} {clause.predicate}."


def _is_subject(slot: str) -> bool:
    """Tells whether the slot names the thing that the act describes."""
    return slot in ("name", "title")


def _with_domain_named(part: Part) -> Part:
    is_a_noun = (
        part.slot and part.form is not Form.ACTION and noun_phrase(name_words(part.slot) or ["detail"])
    )
    named = "_".join([*name_words(part.domain), *name_words(part.slot)])
    return part._replace(slot=named) if is_a_noun and not part.is_flag else part


def _is_open_question(part: Part) -> bool:
    asks = part.asks or _role(part.intent) is Role.REQUEST
    return asks and bool(part.slot) and part.form in (Form.BARE, Form.ASKED)


def _role(intent: str) -> Role:
    role, words = role_of(intent), name_words(intent)
    if role is Role.OTHER and words and intent.replace("_", "") not in _SENTENCES:
        return _VERBS.get(words[0], role)
    return role


def _intent(group: Shape) -> list[str]:
    intent, role = group[0].intent, _role(group[0].intent)
    own = _SENTENCES.get(intent.replace("_", "")) or _SENTENCES.get(role_of(intent))
    actions = [f"would you like to {_action(part.slot)}?" for part in group if part.form is Form.ACTION]
    facts = tuple(part for part in group if (part.slot or part.placeholder) and part.form is not Form.ACTION)
    if not facts:
        return actions or [own or _unknown_intent(intent) or _SENTENCES[role]]
    if role in CONDITIONAL and own:
        return _matches(facts, role, own)
    if role in (Role.SELECT, Role.REQUEST) and (choice := _choice(facts)):
        return [choice]
    said = [sentence for record in records(facts) for sentence in _record(record)]
    return [*_framed(said, role, own, _unknown_intent(intent) if not own else None), *actions]


def _framed(facts: list[str], role: Role, own: str | None, named: str | None) -> list[str]:
    """Adds what the intent itself says to the sentences of its items."""
    first, *rest = facts
    opening = [named] if named else []
    if role is Role.CONFIRM:
        return [*opening, f"please confirm: {first}", *rest, _SENTENCES[role]]
    if role is Role.OFFER:
        return [named or _SENTENCES[role], *facts]
    if role is Role.REQUEST:
        return [*facts, named or "is that what you would like?"]
    if role is Role.INFORM or own is None:
        return [*opening, *facts]
    return [own, *facts]


def _unknown_intent(intent: str) -> str | None:
    """Says what a name adds to its verb. It may change the meaning, as `cancel_order` would."""
    words, role = name_words(intent), _role(intent)
    topic = words if role is Role.OTHER else words[1:]
    if not topic:
        return "this is a message." if role is Role.OTHER else None
    if len(topic) > 1 and is_participle(topic[-1]):
        subject = " ".join(topic[:-1])
        is_active = topic[-1] in ("failed", "arrived", "expired", "succeeded", "ended", "started")
        have = "have" if takes_plural_verb(subject) else "has"
        return f"the {subject} {have} {'' if is_active else 'been '}{topic[-1]}."
    if role is Role.OTHER or not (noun := noun_phrase(topic)):
        return f"{' '.join(topic)}."
    if role is Role.REQUEST:
        return f"could you give me your {noun}?"
    if role is Role.OFFER:
        return f"I can offer you this {noun}."
    if words[0] in ("notify", "report"):
        return f"this is a notice about the {noun}."
    return f"here {'are' if takes_plural_verb(noun) else 'is'} the {noun}." if role is Role.INFORM else None


def _matches(facts: Shape, role: Role, own: str) -> list[str]:
    """Words a count or a search, whose other items are its conditions."""
    heads = [part for part in facts if part.placeholder and (part.slot in _COUNTED or _is_subject(part.slot))]
    head = heads[0] if heads and role is not Role.NO_MATCH else None
    conditions = list(facts)
    if head:
        conditions.remove(head)
        is_counted = head.slot in _COUNTED
        own = (
            f"there are {head.placeholder} matches."
            if is_counted
            else f"the only match is {head.placeholder}."
        )
        if not is_counted:
            return [own, *(_record(tuple(conditions)) if conditions else ())]
    return [_with_conditions(own, tuple(conditions))]


def _with_conditions(sentence: str, conditions: Shape) -> str:
    """Ends a sentence about matches with what they have, and then with what else is true of them."""
    clauses = _clauses(tuple(part for part in conditions if part.form is not Form.ANY))
    own = [clause.predicate for clause in clauses if not (clause.subject or clause.is_label)]
    things = [predicate.removeprefix("has ") for predicate in own if predicate.startswith("has ")]
    facts = _with_subjects(clauses) + [
        f"it {predicate}" for predicate in own if not predicate.startswith("has ")
    ]
    facts += [clause.predicate.replace(":", " is", 1) for clause in clauses if clause.is_label]
    endings = [
        f" {link} {listed(said, 'and')}" for link, said in (("with", things), ("where", facts)) if said
    ]
    if ignored := [_clause([part], "and").subject for part in conditions if part.form is Form.ANY]:
        endings.append(f" regardless of {listed(ignored, 'or')}")
    return f"{sentence[:-1]}{','.join(endings)}."


def _with_subjects(clauses: list[Clause]) -> list[str]:
    """Says each subject once: "the card is not frozen and is not active"."""
    said = []
    for subject, run in groupby((one for one in clauses if one.subject), key=lambda one: one.subject):
        predicates = [clause.predicate for clause in run]
        if subject == "there":
            said += [f"there {predicate}" for predicate in predicates]
        else:
            said.append(f"{subject} {listed(predicates, 'and')}")
    return said


def _choice(facts: Shape) -> str | None:
    """Asks which of one slot's values is wanted."""
    noun = noun_phrase(name_words(facts[0].slot) or ["option"])
    if len({part.slot for part in facts}) == 1 and {part.form for part in facts} == {Form.YES, Form.NO}:
        clause = flag(name_words(facts[0].slot) or ["option"], True) or Clause(f"has {noun or 'that'}")
        return f"would you prefer that {clause.subject or 'it'} {clause.predicate}, or not?"
    values = [part.placeholder or _in_words(part.value) for part in facts]
    if len({part.slot for part in facts}) > 1 or not noun or not all(values):
        return None
    if len(values) == 1:
        return f"is the {noun} {values[0]}?"
    return f"which {'one' if _is_subject(noun) else noun} would you like: {listed(values, 'or')}?"


def _record(record: Shape) -> Iterator[str]:
    """A name is the subject of what follows it."""
    names = [part for part in record if _is_subject(part.slot) and part.placeholder]
    is_named = len(names) == 1 and len(record) > 1
    rest = tuple(part for part in record if not (is_named and part in names))
    clauses = _clauses(rest, "or" if role_of(record[0].intent) in (Role.SELECT, Role.REQUEST) else "and")
    predicates = [clause.predicate for clause in clauses if not (clause.subject or clause.is_label)]
    others = _with_subjects(clauses)
    subject = names[0].placeholder if is_named else "it"
    # With no name, "it" must follow the facts that say what it is.
    for run in _runs(predicates if is_named else []):
        yield f"{subject} {listed(run, 'and')}."
        subject = "it"
    for run in _runs(others):
        yield ("" if subject == "it" else f"for {subject}, ") + f"{listed(run, 'and')}."
        subject = "it"
    for run in _runs([] if is_named else predicates):
        yield f"it {listed(run, 'and')}."
    if subject != "it":
        yield f"this is about {subject}."
    yield from (f"{clause.predicate}." for clause in clauses if clause.is_label)


def _runs(clauses: list[str]) -> Iterator[list[str]]:
    count = -(-len(clauses) // _MAX_CLAUSES)
    return (clauses[at * len(clauses) // count : (at + 1) * len(clauses) // count] for at in range(count))


def _clauses(parts: Shape, conjunction: str = "and") -> list[Clause]:
    runs = groupby(parts, key=lambda part: (part.slot, bool(part.placeholder or part.value) or part.form))
    clauses: list[Clause] = []
    for clause in (_clause(list(run), conjunction) for _, run in runs):
        if clauses and _are_from_and_to(clauses[-1], clause):
            clause = Clause(f"{clauses.pop().predicate} {clause.predicate.partition(' ')[2]}", clause.subject)
        clauses.append(clause)
    return clauses


def _are_from_and_to(first: Clause, second: Clause) -> bool:
    verb = "goes" if first.subject else "is"
    is_a_pair = first.predicate.startswith(f"{verb} from ") and second.predicate.startswith(f"{verb} to ")
    return is_a_pair and first.subject == second.subject


def _clause(run: Sequence[Part], conjunction: str) -> Clause:
    """States one slot. A name that makes no sentence becomes a label."""
    form, words = run[0].form, name_words(run[0].slot) or ("detail",)
    noun, label = noun_phrase(words), " ".join(words)
    be = "are" if noun and (takes_plural_verb(noun)) else "is"
    if form is Form.NONE and noun:
        return Clause(f"{be} no {noun}", "there")
    if run[0].is_flag:
        return flag(words, form is Form.YES) or Clause(
            f"{label}: {'yes' if form is Form.YES else 'no'}", is_label=True
        )
    if form is Form.ANY:
        return Clause(
            f"{'do' if be == 'are' else 'does'} not matter", f"the {noun}" if noun else _whether(words)
        )
    if form is Form.BARE:
        return Clause(f"{be} not known", f"the {noun}" if noun else _whether(words))
    value = listed([part.placeholder or _in_words(part.value) for part in run], conjunction)
    return _valued(run, words, value, conjunction)


def _valued(run: Sequence[Part], words: Sequence[str], value: str, conjunction: str) -> Clause:
    """States a slot that has one value or several."""
    noun, label = noun_phrase(words), " ".join(words)
    be = "are" if noun and takes_plural_verb(noun) else "is"
    if run[0].slot in _COUNTED:
        return Clause(f"are {value} {_COUNTED[run[0].slot]}", "there")
    if clause := _directed(words, value):
        return clause
    if len(words) > 1 and words[-2] in _QUANTITIES and is_adjective(words[-1]):
        return Clause(f"is {value}", f"the {label}")  # "the amount owed"
    if words[-1] == "action" and run[0].value and lemmas(first := value.split()[0]).get("VERB") == first:
        value = f"to {value}"
    if noun and be == "are" and len(run) == 1 and run[0].value and " of " not in noun:
        return Clause(f"is {value}", f"the {singular(noun)}")
    if noun and len(run) > 1 and conjunction == "and" and " of " not in noun and be == "is":
        return Clause(f"are {value}", f"the {plural(noun)}")
    if noun:
        return Clause(f"{be} {value}", f"the {noun}")
    return with_value(words, value) or Clause(f"{label}: {value}", is_label=True)


def _directed(words: Sequence[str], value: str) -> Clause | None:
    """States a start or an end, such as `from_plan` or `rent_to`."""
    if len(words) < 2:
        return None
    if words[0] in _DIRECTIONS and noun_phrase(words[1:]):
        return Clause(f"is {' '.join(words)} {value}")
    is_a_verb = is_plural(words[-2]) or is_adjective(words[-2])  # `ships_from`, `sent_to`
    if words[-1] in _DIRECTIONS and not is_a_verb and (noun := noun_phrase(words[:-1])):
        return Clause(f"goes {words[-1]} {value}", f"the {noun}")
    return None


def _in_words(value: str) -> str:
    """Makes "in transit" of the code `IN_TRANSIT`, and leaves "PC" as it is."""
    is_a_code = "_" in value or (value.isupper() and is_known(value.lower()) and len(value) > 3)
    return value.lower().replace("_", " ") if is_a_code else value


def _whether(words: Sequence[str]) -> str:
    if clause := with_value(words, ""):
        asked = "when" if clause.predicate.endswith((" at ", " by ", " on ")) else "what"
        return (
            f"{asked} it {clause.predicate.rsplit(' ', 2)[0] if asked == 'when' else clause.predicate[:-1]}"
        )
    clause = flag(words, True)
    return (
        f"whether {clause.subject or 'it'} {clause.predicate}"
        if clause
        else f'the "{" ".join(words)}" detail'
    )


def _asked(part: Part) -> str:
    words = name_words(part.slot) or ("detail",)
    noun = noun_phrase(words)
    if noun == "people":
        return "the number of people"
    if words[0] in _DIRECTIONS:
        return " ".join(["the", _DIRECTIONS[words[0]], *words[1:]])
    return f"the {noun}" if noun else _whether(words)


def _action(name: str) -> str:
    """Makes "freeze the card" of `FreezeCard`."""
    words = list(name_words(name) or ["go", "ahead"])
    if "VERB" not in lemmas(words[0]):
        return f"go ahead with the {' '.join(words)}"
    if len(words) > 1 and words[1] not in PREPOSITIONS and not is_plural(words[-1]):
        words.insert(1, "the")
    return " ".join(words)


def _spelled(sentence: str, spellings: Spellings) -> str:
    """Gives abbreviations their capitals, and names those that the rows give them."""

    def spell(found: re.Match[str]) -> str:
        word = found[0]
        if PLACEHOLDER.match(word) or word in spellings:
            return spellings.get(word, word)
        is_abbreviation = word == "id" or (_ABBREVIATION.fullmatch(word) and not is_known(word))
        return word.upper() if is_abbreviation else word

    return re.sub(rf"{PLACEHOLDER.pattern}|\w+", spell, sentence)
