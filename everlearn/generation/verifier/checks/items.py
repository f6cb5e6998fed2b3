"""Each item is stated, and each value is in its own role."""

from collections import Counter

from everlearn.generation.intents import Role
from everlearn.generation.shapes import Part, has_records
from everlearn.generation.verifier.checks.flags import is_stated
from everlearn.generation.verifier.reading import MIN_EVIDENCE, MIN_LEAD, Author, Reading, Refusal, described
from everlearn.generation.verifier.role_model import Context
from everlearn.generation.verifier.word_model import Cause, cause_of, features

_MIN_EXCHANGE_LEAD = 1.0  # in log-odds, of two values' places over their exchange
_MIN_ROLE = 1.0  # of a place's being the slot's
_TWIN_LEAD = 4.0
_MAX_ROLE_GAP = 0.5  # by which another slot may suit a value's place better than its own


def check_roles(reading: Reading) -> dict[str, float]:
    """Each value's place must suit its own slot. Gives each slot's lead over the next best."""
    model = reading.known.roles
    slots = [part.slot for part in (*reading.shape, *reading.beside) if part.placeholder]
    least = _MIN_EXCHANGE_LEAD if reading.is_machines else -_MIN_EXCHANGE_LEAD
    doubtful = [
        (one, other) for lead, one, other in model.exchanges(reading.template, reading.shape) if lead < least
    ]
    if pair := reading.known.exchanged.get(reading.template) or next(iter(doubtful), None):
        raise Refusal(f"the values of {pair[0]!r} and {pair[1]!r} may be in each other's places")
    is_one_of_several = len(reading.shape) + len(reading.beside) > 1
    is_bare = any(map(reading.known.language.is_bare, reading.sentences))
    if reading.roles == {Role.OTHER} and all(part.is_name for part in reading.shape):
        is_bare = False  # as in "Hello, [name]."
    if (reading.is_machines or reading.beside) and is_one_of_several and is_bare:
        raise Refusal("it gives a value without saying what it is")
    contexts = model.contexts(reading.template, reading.shape)
    return {slot: _lead(slot, context, slots, reading) for slot, context in contexts}


def _lead(slot: str, context: Context, slots: list[str], reading: Reading) -> float:
    model = reading.known.roles
    scores = model.scores(context, slots)
    own = scores.pop(slot)
    is_alone = len(scores) == 0  # a domain's only slot has none to be told from
    if reading.is_machines and not (model.slots[slot] and (is_alone or own >= _MIN_ROLE)):
        raise Refusal(f"no row gives the value of {slot!r} in such words")
    for other in (part.slot for part in reading.beside if part.placeholder and part.slot != slot):
        if own - scores[other] < MIN_LEAD:
            raise Refusal(f"the value of {slot!r} could be taken for that of {other!r}")
    rival = max(scores, key=scores.__getitem__, default=None)
    lead = own if rival is None else own - scores[rival]
    if reading.author is Author.PIN:
        return lead
    gap = _MAX_ROLE_GAP + reading.allowance
    if rival and -lead > gap:
        # Words that the slot's own rows have around it say nothing against it.
        foreign = model.scores(model.foreign(slot, context), slots)
        if suited := [
            other for other in scores if min(scores[other] - own, foreign[other] - foreign[slot]) > gap
        ]:
            raise Refusal(f"it puts {slot!r} where the value of {max(suited, key=scores.__getitem__)!r} goes")
    if reading.is_machines or reading.beside:
        _check_twins(slot, own, scores, reading)
    return lead


def _check_twins(slot: str, own: float, scores: dict[str, float], reading: Reading) -> None:
    """Rows often word `inbound_time` just like `outbound_time`. A reader takes that for the commoner one."""
    stems, counts = reading.known.language.name_stems, reading.known.roles.slots
    names, said = stems(slot), {term.stem for term in reading.terms}
    for other in scores.keys() - {part.slot for part in reading.shape}:
        telling = set(names) - set(stems(other))
        is_a_twin = len(names) > 2 and len(telling) == 1 and names[1:] == stems(other)[1:]
        if (
            is_a_twin
            and counts[other] >= counts[slot]
            and not telling <= said
            and own - scores[other] < _TWIN_LEAD
        ):
            raise Refusal(f"the value of {slot!r} could be taken for that of {other!r}")


def check_item(part: Part, reading: Reading) -> float:
    """An item with no quoted value must show in the words. Gives the log-odds that it does."""
    cause, evidence = cause_of(part), reading.evidence(part)
    if not part.slot:  # a bare intent, which has its own check
        return evidence
    odds, rival = reading.rival(cause.kind, slot="" if cause.kind == "question" else part.slot)
    is_shown = reading.shows(part) and evidence - odds >= MIN_LEAD
    if reading.is_machines:
        is_shown &= reading.known.knows(part)
        is_shown = is_shown and (not part.value or reading.has_whole_wording(part))
    elif reading.author is Author.PIN or reading.known.is_rare(cause):
        # A person's word is taken, but not for a flag among other items: those are often left out.
        is_vouched = not part.is_flag or len(reading.shape) == 1 or is_stated(part, reading, is_shown)
        is_shown = is_vouched and odds <= max(evidence, reading.allowance)
    if cause.kind == "statement" and not reading.is_machines:
        _check_against_siblings(part, reading)
    if is_shown:
        return evidence
    if rival and odds >= MIN_EVIDENCE:
        raise Refusal(f"it reads as {described(rival)}, and not as {described(cause)}")
    raise Refusal(f"nothing in it shows {described(cause)}")


def _check_against_siblings(part: Part, reading: Reading) -> None:
    """A model believes the rows that it was trained on, so a person's is also compared with the others."""
    cause, known = cause_of(part), reading.known
    names = known.words.name_features(part) if part.value else []
    if (
        names
        and not set(names) <= reading.features.keys()
        and all((stem, True) in reading.features for stem, _ in names)
    ):
        raise Refusal(f"it says the opposite of {described(cause)}")
    if not known.is_rare(cause):
        return
    own = {feature for feature, terms in reading.features.items() if terms[0].is_content}
    alike = Counter[Cause]()
    for row in known.rows:
        siblings = {cause_of(other) for other in row.shape if cause_of(other)[:2] == cause[:2]}
        if len(siblings) == 1 and own <= features(known.language.terms(row.template)).keys():
            alike.update(siblings)
    for other, count in alike.items():
        if other not in reading.causes and count >= alike[cause]:
            raise Refusal(f"its words are those of {described(other)}, and not of {described(cause)}")


def check_records(reading: Reading) -> None:
    """Nothing ties a word to one record and not the next, so only a person may word such an act whole."""
    is_unquoted = any(part.slot and not part.placeholder and not part.asks for part in reading.shape)
    if reading.is_machines and is_unquoted and has_records(reading.shape):
        raise Refusal("it does not show which record each of its statements is about")
