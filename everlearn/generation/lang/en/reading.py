"""Reads an English template: its clauses, which of them deny, and whether it is English at all."""

import re
from itertools import groupby

from everlearn.generation.caching import MIB, memoized
from everlearn.generation.lang.base import Term
from everlearn.generation.lang.en.lexicon import FUNCTION_WORDS, NEGATIONS, is_known, stem, word_set
from everlearn.generation.surface import sentences
from everlearn.generation.words import is_placeholder, is_word, tokens, words

_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b|\b(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bis))nt\b", " not"),
    )
]
_CLAUSE_OPENERS = word_set(
    ", ; : ( ) and but however though although while whereas yet so if because that which with without"
)
_ENDINGS = word_set("s es ly er est")  # of a value
_PARTICLES = word_set("on off out up")
_YES = word_set("yes yeah yep")
_ENGLISH_SHARE, _FOREIGN_SHARE = 0.7, 0.5  # of a sentence's words, which the dictionary knows


@memoized(24 * MIB)
def terms(template: str) -> tuple[Term, ...]:
    """Marks every word of a clause that denies, since "no parking" and "parking is not free" both do."""
    text = template.replace("’", "'")
    for pattern, replacement in _CONTRACTIONS:
        text = pattern.sub(replacement, text)
    found = [term for number, sentence in enumerate(sentences(text)) for term in _sentence(sentence, number)]
    marked = []
    for clause, (_, run) in enumerate(groupby(found, key=lambda term: (term.sentence, term.clause))):
        members = list(run)
        is_negated = sum(term.text in NEGATIONS for term in members) % 2 == 1
        marked += [term._replace(clause=clause, is_negated=is_negated) for term in members]
    return tuple(marked)


def _sentence(sentence: str, number: int) -> list[Term]:
    found: list[Term] = []
    clause = 0
    said = tokens(sentence)
    for token, following in zip(said, [*said[1:], "."], strict=False):
        word = token.lower()
        # The "with" of "does not come with parking" opens no clause.
        is_governed = word == "with" and any(term.text == "not" for term in found[-3:])
        follows_an_answer = [term.text for term in found] == [
            "no"
        ] and word in FUNCTION_WORDS  # "No it is not"
        if (word in _CLAUSE_OPENERS and not is_governed) or follows_an_answer:
            clause += 1
        is_content = is_word(word) and word not in FUNCTION_WORDS and word not in _ENDINGS
        is_content |= word in _PARTICLES and following in (".", "!")  # "switched off"
        is_name = is_content and token.istitle() and bool(found) and found[-1].text != ":"
        word_stem = word if is_placeholder(word) else stem("a" if word == "an" else word)
        found.append(
            Term(
                word,
                "." if word == "!" else word_stem,
                number,
                clause,
                is_content,
                False,
                word in NEGATIONS or word in _YES,
                is_name,
            )
        )
    return found


@memoized(MIB)
def vote(template: str) -> int:
    """Gives 1 if the dictionary knows most of the words, -1 if it knows few, and 0 if that can't be told."""
    found = [term.text for term in terms(template) if is_word(term.text)]
    if any(not word.isascii() for word in found) and not any(map(is_known, found)):
        return -1
    if len(found) < 2:
        return 0
    share = sum(map(is_known, found)) / len(found)
    if share >= _ENGLISH_SHARE:
        return 1
    return -1 if share <= _FOREIGN_SHARE and not {"the", "is", "you"} & set(words(template)) else 0
