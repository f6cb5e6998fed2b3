"""A yes is worded as a yes, and a no as a no. Single words can miss what a denial covers."""

from collections import Counter
from itertools import groupby

from everlearn.generation.intents import BAD_NEWS, role_of
from everlearn.generation.shapes import Form, Part, has_records
from everlearn.generation.surface import joined
from everlearn.generation.verifier.reading import Author, Clause, Reading, Refusal, described
from everlearn.generation.verifier.word_model import Feature, cause_of
from everlearn.generation.words import is_placeholder

_SURE = 0.5  # of entailment less contradiction, or the other way round


def check_flags(reading: Reading) -> None:
    for part in reading.shape:
        if part.is_flag and not has_records(reading.shape):
            _check_polarity(part, reading)
            _check_named(part, reading)
    _check_answers(reading)


def is_stated(part: Part, reading: Reading, is_shown: bool) -> bool:
    """Tells whether a person's sentence speaks of a flag: by its name, as other rows do, or by entailment."""
    if not reading.known.language.reads_negation:
        return True
    stems = {stem for stem, _ in _name(part, reading)}
    other_rows = reading.known.words.rows_with[cause_of(part)] - (reading.author is Author.ROW)
    if (stems and stems <= {term.stem for term in reading.terms}) or (is_shown and other_rows > 0):
        return True
    return (_agreement(part, reading.template, reading) or 0) > _SURE


def _check_polarity(part: Part, reading: Reading) -> None:
    """A flag needs a second witness: rows that have its very clause, or else the entailment model."""
    cues = reading.cues(part)
    if cues and all(_is_usual(reading.clauses[cue.clause], part, reading) for cue in cues):
        return
    opposite = Refusal(f"it says the opposite of {described(cause_of(part))}")
    agreement = None
    if role_of(part.intent) not in BAD_NEWS:  # whose own denial would be read as the flag's
        name = _name(part, reading)
        flipped = [reading.features.get((stem, not is_negated)) for stem, is_negated in name]
        named = [term for term in reading.terms if any(term.stem == stem for stem, _ in name)]
        numbers = sorted({term.sentence for term in cues or named or reading.terms})
        agreement = _agreement(part, joined([reading.sentences[at] for at in numbers]), reading)
        is_flipped = name and all(flipped) and not name <= reading.features.keys()
        if is_flipped and (agreement or 0) < _SURE:  # "out of stock" has no denial, and yet denies
            raise opposite
    if agreement is None and reading.is_machines:
        raise Refusal(f"no rows word {described(cause_of(part))} in this way")
    if agreement is not None and agreement < (0 if reading.is_machines else -_SURE):
        raise opposite


def _check_named(part: Part, reading: Reading) -> None:
    """A bare "Yes." or "It is not." does not say which of several items it answers."""
    is_one_of_several = reading.beside or (reading.is_machines and len(reading.shape) > 1)
    if is_one_of_several and not any(cue.is_content and not cue.is_polar for cue in reading.cues(part)):
        raise Refusal(f"it does not say that its yes or no is about {part.slot!r}")


def _check_answers(reading: Reading) -> None:
    """An opening "Yes," or "No," must suit every flag, since it could be heard as any one's."""
    flags = [part for part in (*reading.shape, *reading.beside) if part.is_flag]
    is_a_persons_own = not reading.is_machines and not reading.beside and len(flags) > 1
    if is_a_persons_own or reading.roles.intersection(BAD_NEWS):
        return
    for _, run in groupby(reading.terms, key=lambda term: term.clause):
        said = [term for term in run if term.is_content or is_placeholder(term.text)]
        is_an_answer = bool(said) and all(term.is_polar for term in said)
        if is_an_answer and any(said[0].is_negated == (part.form is Form.YES) for part in flags):
            raise Refusal("its yes or no is not the act's")


def _name(part: Part, reading: Reading) -> set[Feature]:
    """Gives the words of the flag's name, denied if it is a no."""
    stems = reading.known.language.name_stems(part.slot)
    return {feature for feature in reading.known.words.name_features(part) if feature[0] in stems}


def _is_usual(clause: Clause, part: Part, reading: Reading) -> bool:
    """Tells whether several rows with this flag have the clause word for word, and none with its opposite."""
    counts, own = reading.known.clauses.get(clause) or Counter(), cause_of(part)
    is_contested = any(other[:2] == own[:2] and other != own for other in counts)
    return counts[own] > 1 and not is_contested


def _agreement(part: Part, text: str, reading: Reading) -> float | None:
    """Gives from -1 to 1 how far the text agrees with the flag, or None if there is no model to ask."""
    inference = reading.infer(text, reading.known.language.statement(part._replace(form=Form.YES)))
    if inference is None:
        return None
    leaning = inference.entailment - inference.contradiction
    return leaning if part.form is Form.YES else -leaning
