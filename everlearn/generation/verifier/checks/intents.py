"""The template does what its intents say: a failure is no success, and each request is asked once."""

from everlearn.generation.intents import BAD_NEWS, Role, role_of
from everlearn.generation.shapes import Form, Part, has_records
from everlearn.generation.surface import is_question
from everlearn.generation.verifier.reading import MIN_EVIDENCE, Author, Reading, Refusal, described
from everlearn.generation.verifier.word_model import Cause, cause_of, features
from everlearn.generation.words import is_word, words

_SHOWN_BY_ITEMS = (Role.INFORM, Role.OFFER, Role.REQUEST)
_NEVER_ASK = {Role.INFORM, Role.COUNT, Role.ONLY, Role.SUCCESS, Role.BYE, *BAD_NEWS}
_PLAINLY = 2.0  # log-odds of an intent
_ALWAYS = 0.85
_SURE = 0.8  # an entailment that overrules a person


def check_intents(reading: Reading) -> None:
    roles = reading.roles if reading.shows_intent else {*reading.roles, Role.INFORM}
    odds, rival = reading.rival("intent")
    if (
        rival
        and odds > reading.allowance
        and not any(_are_alike(role, role_of(rival.name)) for role in roles)
    ):
        raise Refusal(f"it reads as {described(rival)}, which the act does not hold")
    has_bad_news = any(role_of(part.intent) in BAD_NEWS for part in (*reading.shape, *reading.beside))
    for intent in dict.fromkeys(part.intent for part in reading.shape) if reading.shows_intent else ():
        cause, role = Cause("intent", intent), role_of(intent)
        has_items = any(part.slot for part in reading.shape if part.intent == intent)
        is_shown = reading.odds(cause) >= MIN_EVIDENCE or (has_items and role in _SHOWN_BY_ITEMS)
        is_rare = reading.known.is_rare(cause)
        is_vouched = reading.author is Author.PIN or (reading.author is Author.ROW and is_rare)
        if not (is_shown or is_vouched):
            raise Refusal(f"nothing in it shows {described(cause)}")
        if reading.is_machines or reading.beside:
            _check_asks(cause, reading)
            _check_marked(cause, reading)
        if role is Role.OFFER and has_bad_news and reading.author is not Author.PIN and not _asks(reading):
            raise Refusal("beside a failure, it does not put its offer as a question")
        if (is_rare or not is_shown) and role in (Role.SUCCESS, Role.FAILURE):
            _check_outcome(role is Role.SUCCESS, reading)


def _check_asks(intent: Cause, reading: Reading) -> None:
    """An intent that only its rows explain is a question if they nearly always ask one."""
    known = reading.known
    always_asks = (
        not known.is_rare(intent) and known.asking[intent.name] > _ALWAYS * known.words.rows_with[intent]
    )
    if role_of(intent.name) is Role.OTHER and always_asks and not any(map(is_question, reading.sentences)):
        raise Refusal(f"it asks no question, as the rows of {described(intent)} do")


def _check_marked(intent: Cause, reading: Reading) -> None:
    """Where the rows also state these slots as facts, an offer or the like needs words that make it one."""
    role = role_of(intent.name)
    if role not in (Role.OFFER, Role.ONLY) and not (role is Role.OTHER and reading.is_machines):
        return
    known, slots = reading.known, {part.slot for part in reading.shape if part.intent == intent.name}
    if not any(
        role_of(other) is Role.INFORM for slot in slots - {""} for other in known.intents_of.get(slot, ())
    ):
        return
    if reading.odds(intent) > _PLAINLY and role is Role.OFFER:
        return
    names = {stem for slot in slots for stem in known.language.name_stems(slot)}
    said = (one for one, (term, *_) in reading.features.items() if term.is_content and term.stem not in names)
    if not (any(map(is_question, reading.sentences)) or any(known.words.marks(one, intent) for one in said)):
        raise Refusal(f"it states a fact, and nothing in it shows {described(intent)}")


def _asks(reading: Reading) -> bool:
    """A person's row for the whole act needs no question mark to be an offer."""
    is_whole = reading.author is Author.ROW and not reading.beside
    return is_whole or any(map(is_question, reading.sentences))


def _check_outcome(is_success: bool, reading: Reading) -> None:
    """Where no rows can tell, looks for the opposite outcome by its usual word and by entailment."""
    language = reading.known.language
    success, failure = (language.statement(Part("", name, "", Form.BARE)) for name in ("success", "failure"))
    opposite = features(language.terms((failure if is_success else success) or ""))
    telling = {feature for feature, terms in opposite.items() if terms[0].is_content}
    inference = reading.infer(reading.sentences[0], success)
    against = (inference.contradiction if is_success else inference.entailment) if inference else 0
    if against > _SURE or (telling and telling <= reading.features.keys()):
        raise Refusal(f"it reports a {'failure' if is_success else 'success'}, and the act does not")


def check_questions(reading: Reading) -> None:
    language, said = reading.known.language, reading.sentences
    asking = [
        at for at, sentence in enumerate(said) if is_question(sentence) or language.is_request(sentence)
    ]
    requests = [part for part in reading.shape if part.asks and part.slot]
    must_ask = reading.is_machines or (language.reads_negation and len(reading.shape) > 1)
    if requests and must_ask and not asking:
        raise Refusal("it asks no question")
    if reading.shape[-1].asks and asking and asking[-1] != len(said) - 1:
        raise Refusal("it does not end with the question that the act ends with")
    clauses = {term.clause for term in reading.terms if term.sentence in asking and is_word(term.text)}
    if must_ask and len(clauses) < len(set(filter(_is_open, requests))):
        raise Refusal("it asks fewer things than the act does")
    if reading.author is Author.PIN:
        return
    if not requests and reading.roles <= _NEVER_ASK and any(map(is_question, said)):
        raise Refusal("it asks something that the act does not")
    _check_choices(reading)
    if reading.is_machines:
        _check_each_asked(requests, reading, asking)


def _check_each_asked(requests: list[Part], reading: Reading, asking: list[int]) -> None:
    """Each request needs a clause of a question to itself, and no question may be left over."""
    places = {}
    for part in requests:
        terms = [term for term in reading.terms if term.text == part.placeholder] or reading.cues(part)
        places[part] = {term.clause for term in terms if term.sentence in asking}
        if not places[part]:
            raise Refusal(f"it states {part.slot!r}, and does not ask about it")
    open_requests = list(filter(_is_open, places))
    taken = {clause for part, own in places.items() if part.placeholder for clause in own}
    for part in sorted(open_requests, key=lambda part: len(places[part] - taken)):
        free = places[part] - taken
        if not free:
            raise Refusal(f"it has no question of its own for {part.slot!r}")
        taken.add(min(free))
    # Read whole, one question's words could pass for part of another's.
    alone = [Reading(reading.known, reading.sentences[at], reading.shape) for at in asking]
    for part in open_requests if len(alone) > 1 else ():
        odds = sorted(one.evidence(part) for one in alone)
        if odds[-1] < MIN_EVIDENCE or odds[-2] > -MIN_EVIDENCE:
            raise Refusal(f"it does not ask for {part.slot!r} exactly once")
    may_ask = {
        cause_of(part) for part in reading.shape if part.asks or role_of(part.intent) not in _NEVER_ASK
    }
    if len(asking) > max(len(may_ask), 1):
        raise Refusal("it asks more questions than the act does")


def _is_open(part: Part) -> bool:
    """Tells whether a request asks for a value. One that has a value only narrows the question."""
    return part.form in (Form.BARE, Form.ASKED)


def _check_choices(reading: Reading) -> None:
    """Several values in a request are to choose from, so "A and B" will not do."""
    tokens = words(reading.template)
    for part in () if has_records(reading.shape) else reading.shape:
        is_a_choice = role_of(part.intent) in (Role.REQUEST, Role.SELECT) and reading.shape.count(part) > 1
        if not (is_a_choice and part.placeholder):
            continue
        if not reading.known.language.lists_choices(tokens[tokens.index(part.placeholder) :]):
            raise Refusal(f"it does not offer the values of {part.slot!r} as a choice")


def _are_alike(one: Role, other: Role) -> bool:
    """To offer a thing is to describe it."""
    return {one, other} <= {Role.INFORM, Role.OFFER} or (one is other and one is not Role.OTHER)
