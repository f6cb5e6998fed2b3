"""What an intent says by itself, in plain English. One that no corpus shares is read from its name."""

from typing import NamedTuple

from everlearn.generation.intents import Role, role_of
from everlearn.generation.lang.en.grammar import article
from everlearn.generation.lang.en.lexicon import (
    DENIALS,
    FUNCTION_WORDS,
    INTRANSITIVE_PARTICIPLES,
    PREPOSITIONS,
    is_participle,
    is_plural,
    lemmas,
)
from everlearn.generation.lang.en.names import name_words, noun_phrase, takes_plural_verb


class SpeechAct(NamedTuple):
    """An intent's words."""

    role: Role
    alone: str  # with no items
    opening: str = ""  # before its items. With a colon at its end, they go on in the same sentence


def _entries(names: str, alone: str, opening: str | None = None) -> dict[str, tuple[str, str]]:
    return dict.fromkeys(names.split(), (alone, alone if opening is None else opening))


# By the name without underscores.
_BY_NAME = {
    **_entries("greet greeting hello", "Hello."),
    **_entries("thank thanks thankyou", "Thank you."),
    **_entries("apologise apologize apology sorry", "I am sorry.", "I am sorry about this:"),
    **_entries("congratulate", "Congratulations!"),
    **_entries("acknowledge", "Understood."),
    **_entries("remind reminder", "This is a reminder.", "Just a reminder:"),
    **_entries("warn warning alert caution", "This is a warning.", "Please be aware:"),
    **_entries("advise advice", "I have some advice for you.", "Here is my advice:"),
    **_entries("explain", "Let me explain.", "Let me explain:"),
    **_entries("compare", "Let me compare them.", "Here is how they compare."),
    **_entries("recommend", "I have a recommendation for you."),
    **_entries("suggest", "I have a suggestion for you."),
    **_entries(
        "book", "This is about the booking."
    ),  # one corpus offers to book with it, and another has booked
    **_entries("offerbooked", "The booking is made."),
    **_entries("welcome", "You are welcome."),
    **_entries("affirm", "Yes."),
    **_entries("negate", "No."),
    **_entries("offerbook", "Would you like to book it?"),
    **_entries("nobook", "Sorry, the booking could not be made."),
    **_entries("informall", "They are all alike.", "The same is true of every one:"),
    **_entries("informnoinfo", "Sorry, I have no information on that."),
}
_BY_ROLE = {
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
    Role.OTHER: "This is a message.",
}
_SHOWN_BY_ITEMS = (Role.INFORM, Role.REQUEST, Role.CONFIRM)
# An intent that we don't know may still start with a verb that says what it does, as `verify_address` does.
_VERBS = {
    **dict.fromkeys(["confirm", "verify"], Role.CONFIRM),
    **dict.fromkeys(["request", "ask"], Role.REQUEST),
    **dict.fromkeys(["offer", "recommend", "suggest", "propose"], Role.OFFER),
    **dict.fromkeys(["inform", "notify", "report", "tell", "give", "provide", "show"], Role.INFORM),
}
_ABOUT = {
    **dict.fromkeys(["notify", "report"], "this is a notice about"),
    **dict.fromkeys(["remind", "reminder"], "this is a reminder about"),
    **dict.fromkeys(["warn", "warning", "alert"], "this is a warning about"),
    **dict.fromkeys(["apologise", "apologize"], "I am sorry about"),
}
_MESSAGES = ("reminder", "warning", "alert", "notice", "update", "summary", "confirmation")


def speech_act(intent: str) -> SpeechAct:
    role, words = role_of(intent), name_words(intent)
    if said := _BY_NAME.get(intent.replace("_", "")):
        return SpeechAct(role, *said)
    named = None
    if role is Role.OTHER and words:
        # In `request_denied`, the first word is a noun, and nothing is asked.
        is_an_outcome = words[0] == "request" and is_participle(words[-1]) and DENIALS.issuperset(words[1:-1])
        role = role if is_an_outcome else _VERBS.get(words[0], role)
        named = _named(words, role)
    opening = "" if role in _SHOWN_BY_ITEMS else _BY_ROLE[role]
    return SpeechAct(
        role,
        named.replace(" as follows", "").replace(":", ".") if named else _BY_ROLE[role],
        named or opening,
    )


def offering(intent: str, thing: str, is_another: bool) -> str:
    """Offers a thing that has a name."""
    also = "also " if is_another else ""
    return (
        f"I {also}{intent} {thing}."
        if intent in ("recommend", "suggest")
        else f"I can {also}offer you {thing}."
    )


def action(name: str) -> str:
    """Makes "freeze the card" of `FreezeCard`."""
    words = list(name_words(name) or ["go", "ahead"])
    if "VERB" not in lemmas(words[0]):
        return f"go ahead with the {' '.join(words)}"
    if len(words) > 1 and words[1] not in PREPOSITIONS | FUNCTION_WORDS and not is_plural(words[-1]):
        words.insert(1, "the")
    return " ".join(words)


def _named(words: tuple[str, ...], role: Role) -> str | None:
    """Says what a name adds to its verb. It may change the meaning, as `cancel_order` would."""
    topic = words[1:] if role is not Role.OTHER or words[0] in _ABOUT else words
    if not topic:
        return None
    if is_participle(topic[-1]):
        return _event(topic)
    noun = None if FUNCTION_WORDS.issuperset(topic) else noun_phrase(topic)
    if words[0] in _ABOUT and noun:
        return f"{_ABOUT[words[0]]} the {noun}."
    if role is Role.OTHER or not noun:
        return _of_any_name(words if role is Role.OTHER else topic, noun)
    if words[0] == "give":
        return f"here {'are' if takes_plural_verb(noun) else 'is'} my {noun}:"
    return {
        Role.REQUEST: f"could you give me your {noun}?",
        Role.OFFER: f"I can offer you this {noun}.",
        Role.INFORM: f"here {'are' if takes_plural_verb(noun) else 'is'} the {noun}.",
    }.get(role)


def _event(words: tuple[str, ...]) -> str:
    """States a name that ends in a participle, such as `order_shipped` or `order_not_yet_shipped`."""
    *owner, verb = words
    at = next((at for at, word in enumerate(owner) if word in DENIALS), len(owner))
    subject = " ".join(["the", *owner[:at]]) if at else "that"
    have = "have" if takes_plural_verb(subject) else "has"
    been = [] if verb in INTRANSITIVE_PARTICIPLES else ["been"]
    return " ".join([subject, have, *owner[at:], *been, verb]) + "."


def _of_any_name(words: tuple[str, ...], noun: str | None) -> str:
    parts, phrase = lemmas(words[0]), " ".join(words)
    if words[-1] in _MESSAGES:
        return f"this is {article(phrase)} {phrase}."
    if parts == {"VERB": words[0]}:
        return f"this is to {phrase} as follows:" if len(words) == 1 else f"this is to {action(phrase)}."
    # `book_table` and `order_status` look alike to a dictionary.
    is_a_noun = noun and (len(words) == 1 or parts.get("VERB") != words[0])
    return f"this is about the {noun}." if is_a_noun else f'this is about "{phrase}".'
