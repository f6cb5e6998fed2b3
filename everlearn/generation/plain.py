"""Plain English wording for any act: the last resort, which needs no training and can't drop a value."""

import re
from itertools import groupby

from everlearn.acts import Act, Item
from everlearn.generation.grammar import listed, singular
from everlearn.generation.senses import unglued
from everlearn.generation.shapes import Form, Part, shape_of

# Intents are matched without their underscores: `req_more` and `reqmore` are one.
_WHOLE_SENTENCES = {
    "greet": "Hello.",
    "greeting": "Hello.",
    "hello": "Hello.",
    "welcome": "You are welcome.",
    "thank": "Thank you.",
    "thanks": "Thank you.",
    "thankyou": "Thank you.",
    "bye": "Goodbye.",
    "goodbye": "Goodbye.",
    "reqmore": "Can I help with anything else?",
    "affirm": "Yes.",
    "negate": "No.",
    "notifysuccess": "That is done.",
    "notifyfailure": "Sorry, that did not work.",
    "book": "The booking is made.",
    "offerbooked": "The booking is made.",
    "offerbook": "Would you like to book it?",
    "nobook": "Sorry, the booking could not be made.",
    "nooffer": "Sorry, I found no match.",
    "informnomatch": "Sorry, I found no match.",
    "request": "Could you tell me more?",
    "confirm": "Is that right?",
    "select": "Which would you prefer?",
    "inform": "I have some information for you.",
    "offer": "I have an option for you.",
    "recommend": "I have a recommendation.",
}
_FRAMES = {
    "inform": "{facts}.",
    "informcount": "{facts}.",
    "informonlymatch": "There is only one match: {facts}.",
    "suggest": "Here is my suggestion: {facts}.",
    "request": "{facts}. Is that what you would like?",
    "offer": "I have an option for you: {facts}.",
    "recommend": "Here is my recommendation: {facts}.",
    "confirm": "Please confirm: {facts}. Is that right?",
    "select": "{facts}. Which would you prefer?",
    "book": "The booking is made: {facts}.",
    "offerbooked": "The booking is made: {facts}.",
    "offerbook": "{facts}. Would you like to book it?",
    "nobook": "Sorry, I could not make a booking where {facts}.",
    "nooffer": "Sorry, I found no match where {facts}.",
    "informnomatch": "Sorry, I found no match where {facts}.",
}
_FACTS = {
    Form.NONE: "there is no {slot}",
    Form.ANY: "the {slot} does not matter",
    Form.BARE: "this concerns the {slot}",
}

_VERBS = {"has": "have"} | {
    f"{verb}s": verb for verb in ("accept", "allow", "include", "offer", "serve", "support")
}
_STATES = ("accepted", "allowed", "available", "included", "required", "welcome")

Entry = tuple[Item, Part]


def plain_wording(act: Act) -> str:
    shape = shape_of(act)
    several_domains = len({part.domain for part in shape if part.slot}) > 1
    entries = list(zip(act, shape, strict=True))
    questions = [item for item, part in entries if part.asks and part.form in (Form.BARE, Form.ASKED)]
    statements = [(item, part) for item, part in entries if item not in questions]
    sentences = [
        sentence
        for _, group in groupby(statements, key=lambda entry: (entry[1].domain, entry[1].intent))
        for sentence in _sentences(list(group), several_domains)
    ]
    if questions:
        slots = [f"the {_slot_words(item, several_domains)}" for item in questions]
        sentences.append(f"Could you tell me {listed(slots, 'and')}?")
    return " ".join(sorted(sentences, key=lambda sentence: sentence.endswith("?")))


def _sentences(entries: list[Entry], name_domain: bool) -> list[str]:
    item, part = entries[0]
    intent = part.intent.replace("_", "")
    offers = [
        f"Would you like to {_words(item.value or '')}?" for item, part in entries if part.form is Form.ACTION
    ]
    facts = _facts(entries, name_domain, "or" if intent == "select" else "and")
    if not facts:
        return offers or [_WHOLE_SENTENCES.get(intent) or _capitalized(f"{_words(item.intent)}.")]
    if intent in _FRAMES:
        sentence = _FRAMES[intent].format(facts=facts)
    elif intent in _WHOLE_SENTENCES:
        sentence = f"{_WHOLE_SENTENCES[intent]} {_capitalized(facts)}."
    else:
        # An intent that we don't know may change the meaning, as `cancel` would, so it is named.
        sentence = f"{_words(item.intent)}: {facts}."
    return [_capitalized(sentence), *offers]


def _facts(entries: list[Entry], name_domain: bool, conjunction: str) -> str:
    clauses = []
    for part, group in groupby(entries, key=lambda entry: entry[1]):
        items = [item for item, _ in group]
        slot = _slot_words(items[0], name_domain)
        if part.form is Form.QUOTED:
            values = listed([item.value or "" for item in items], conjunction)
            slot = "number of matches" if slot == "count" else slot
            clauses.append(f"the {slot} is {values}")
        elif part.form in (Form.YES, Form.NO):
            clauses.append(yes_or_no(slot, part.form is Form.YES))
        elif part.form in _FACTS and part.slot:
            clauses.append(_FACTS[part.form].format(slot=slot))
    if any(clause.startswith("for ") for clause in clauses):
        return "; ".join(clauses)
    return listed(clauses, "and") if clauses else ""


def yes_or_no(slot: str, yes: bool) -> str:
    """A name that is a verb phrase, such as `has_wifi` or `pets_allowed`, makes its own sentence."""
    first, _, rest = slot.partition(" ")
    thing, _, last = slot.rpartition(" ")
    if rest and first == "is":
        return f"it is {'' if yes else 'not '}{rest}"
    if rest and first in _VERBS:
        return f"it {first} {rest}" if yes else f"it does not {_VERBS[first]} {rest}"
    if thing and last in _STATES:
        return f"{thing} {'is' if singular(thing) == thing else 'are'} {'' if yes else 'not '}{last}"
    if not rest and slot.endswith(("able", "ible", "ed")) and len(slot) > 5:
        return f"it is {'' if yes else 'not '}{slot}"
    return f"for {slot}, the answer is {'yes' if yes else 'no'}"


def _slot_words(item: Item, name_domain: bool) -> str:
    slot = _words(item.slot or "") or "detail"
    return f"{_words(item.domain)} {slot}" if name_domain and item.domain else slot


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split()
    return " ".join(part for word in spaced for part in unglued(word))


def _capitalized(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
