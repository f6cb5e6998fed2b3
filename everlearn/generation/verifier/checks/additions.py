"""Nothing is said that the act does not hold."""

from collections import Counter

from everlearn.generation.intents import BAD_NEWS, Role, role_of
from everlearn.generation.lang import Term
from everlearn.generation.shapes import Form
from everlearn.generation.surface import is_question, joined
from everlearn.generation.verifier.reading import Author, Reading, Refusal, described
from everlearn.generation.verifier.word_model import Feature, cause_of, features
from everlearn.generation.words import is_placeholder

_MIN_BROUGHT = 0.5  # rows that had a word for the sake of the act's own causes
_USUAL_WORD = 10  # such rows. With as many, a word is not taken for another item's name
_MIN_ENTAILMENT = 0.5
_OUTCOMES = (Role.SUCCESS, *BAD_NEWS)
_DENYING = (Form.NO, Form.NONE, Form.ANY)


def check_other_items(reading: Reading) -> list[Term]:
    """The template must not read as an item that the act lacks. Gives the words that no rows vouch for."""
    odds, rival = reading.rival("statement", "question")
    if rival and odds > reading.allowance:
        raise Refusal(f"it also reads as {described(rival)}, which the act does not hold")
    if _only_gives_values(reading) and any(
        term.is_negated and is_placeholder(term.text) for term in reading.terms
    ):
        raise Refusal("it denies a value that the act states")
    if reading.author is Author.PIN:  # which may use any words, such as the firm's name
        return []
    known, words = reading.known, reading.known.words
    names = words.names(reading.causes)
    may_deny = bool(reading.roles.intersection(BAD_NEWS)) or any(p.form in _DENYING for p in reading.shape)
    slots, stems = {part.slot for part in reading.shape}, reading.known.language.name_stems
    others_names = {stem: part.slot for part in reading.beside if not part.asks for stem in stems(part.slot)}
    unattested = []
    for feature, (term, *_) in reading.features.items():
        if not term.is_content or feature in names or (term.is_polar and may_deny):
            continue
        owner = words.owner(feature, reading.causes)
        if owner and owner.kind == "intent" and role_of(owner.name) not in _OUTCOMES:
            unattested.append(term)  # "ok" is a confirmation's word, and yet confirms nothing
            continue
        # One row of a rare item may well use a word that another has, as "your room is booked" does.
        if owner and not (_is_rare_row(reading) and owner.kind != "statement" and known.is_rare(owner)):
            raise Refusal(f"{term.text!r} speaks of {described(owner)}, which the act does not hold")
        if term.stem in others_names and words.brought(feature, reading.causes) < _USUAL_WORD:
            raise Refusal(f"{term.text!r} could be taken for {others_names[term.stem]!r}")
        # A word that never comes without some slot's statement may be part of that statement.
        is_free = slots.issuperset(reading.known.statements_with.get(term.text, ()))
        if (
            words.rows_saying[feature] < 2
            or words.brought(feature, reading.causes) < _MIN_BROUGHT
            or not is_free
        ):
            unattested.append(term)
    return unattested


def _only_gives_values(reading: Reading) -> bool:
    return reading.roles <= {Role.INFORM, Role.OFFER} and all(part.placeholder for part in reading.shape)


def _has_a_clause_of_its_own(terms: list[Term], reading: Reading) -> bool:
    """Tells whether the terms make a statement apart from any value, as "and your card is blocked" does."""
    with_values = {term.clause for term in reading.terms if is_placeholder(term.text)}
    stating = (term for term in terms if not is_question(reading.sentences[term.sentence]))
    counts = Counter(term.clause for term in stating if term.clause not in with_values)
    return (
        reading.known.language.reads_negation
        and _only_gives_values(reading)
        and max(counts.values(), default=0) > 1
    )


def check_unattested(terms: list[Term], reading: Reading, may_infer: bool) -> bool:
    """A word that one row alone has may state a fact of that row's. Tells whether such a doubt remains."""
    if not terms:
        return False
    doubtful = [term for term in terms if not _is_believed(term, reading)]
    if may_infer and not any(term.is_name for term in terms) and _is_entailed(terms, reading):
        return False
    if doubtful or _has_a_clause_of_its_own(terms, reading):
        raise Refusal(f"too few rows say {(doubtful or terms[-1:])[0].text!r} of these items")
    return True


def _is_believed(term: Term, reading: Reading) -> bool:
    """An item with hardly any rows has no other words than theirs."""
    known = reading.known
    if term.is_name:
        return False
    if reading.author is Author.ROW:
        return _is_rare_row(reading) or is_question(reading.sentences[term.sentence])
    if is_question(reading.sentences[term.sentence]) and reading.clauses[term.clause] in known.clauses:
        return True
    feature: Feature = term.stem, term.is_negated
    return known.words.brought(feature, filter(known.is_rare, reading.causes)) > _MIN_BROUGHT


def _is_rare_row(reading: Reading) -> bool:
    return reading.author is Author.ROW and any(
        reading.known.is_rare(cause_of(part)) for part in reading.shape
    )


def _is_entailed(terms: list[Term], reading: Reading) -> bool:
    """Tells whether the terms' sentences follow from the act in plain words, and from a row of its items."""
    if not reading.known.entailment:
        return False
    premise = joined([reading.known.language.plain(reading.shape, {}), _nearest_row(reading)])
    for number in sorted({term.sentence for term in terms}):
        inference = reading.infer(premise, reading.sentences[number])
        if inference is None or inference.entailment < _MIN_ENTAILMENT:
            return False
    return True


def _nearest_row(reading: Reading) -> str:
    """Finds the row that has most of the act's items, and no other item or rare word."""
    known, wanted = reading.known, Counter(reading.shape)
    within = (row for row in known.rows if wanted.keys() >= set(row.shape) and Counter(row.shape) <= wanted)
    for row in sorted(within, key=lambda row: -len(row.shape)):
        if all(known.words.rows_saying[one] > 1 for one in features(known.language.terms(row.template))):
            return row.template
    return ""
