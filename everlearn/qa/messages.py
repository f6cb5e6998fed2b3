"""Questions as people type them: in capitals, or somewhere in a long message."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from everlearn.core.text import folded, without_end_marks
from everlearn.qa.sentences import sentences, words

_WORD = re.compile(r"[^\W\d_]+")
_SHORT_WORDS, _SHORT_CHARS = 35, 300  # a message within both is read whole first
_WINDOW_WORDS, _QUESTION_WORDS = 14, (5, 8, 14)
_MAX_PARTS, _MAX_TRIES = 24, 3
_READ_CHARS = 10_000  # of each end of a message
_ASKS = ("?", "？", "؟")
_WRAPPED = re.compile(r"\r?\n(?=[a-z])")
# English's pronouns of the third person. A short question with one is not understood alone.
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|that|this|these|those|he|she)\b", re.I)
_OPENS = re.compile(r"(?:wh(?:at|en|ere|ich|o|y)|how)\b", re.I)  # English's interrogatives


def question_key(question: str) -> str:
    """Gives the form in which two questions count as the same."""
    return without_end_marks(folded(question))


def in_usual_case(question: str, passage: str) -> str:
    """Rewrites a question in capitals with each word as the passage has it, and the rest in small letters."""
    found = _WORD.findall(question)
    if 3 * sum(word.isupper() for word in found) <= 2 * len(found) or len(found) < 2:
        return question
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences(passage[: 2 * _READ_CHARS]):
        for at, word in enumerate(_WORD.findall(sentence)):
            if at or word.isupper() or len(word) > 3:  # a short first word is capitalized for its place
                forms[word.lower()][word] += 1

    def usual(match: re.Match[str]) -> str:
        seen = forms[word := match[0].lower()]
        return word if word in seen or not seen else seen.most_common(1)[0][0]

    lowered = _WORD.sub(usual, question)
    return lowered[0].upper() + lowered[1:]


def is_short(message: str) -> bool:
    return len(message) <= _SHORT_CHARS and len(message.split()) <= _SHORT_WORDS


def parts_that_may_ask(message: str) -> list[str]:
    """Lists the parts of a message that may be its question. A short message is the first of them.

    The others are the sentences with a question mark, alone and with the one before. In a long message
    with no such mark, any sentence may be the question, and any stretch of a long one.
    """
    if len(message) > 2 * _READ_CHARS:
        message = f"{message[:_READ_CHARS]}\n{message[-_READ_CHARS:]}"
    found = sentences(_WRAPPED.sub(" ", message))
    parts = [message] if is_short(message) else []
    for at, sentence in enumerate(found if len(found) > 1 or not parts else []):
        if sentence.rstrip("!\"'”’)").endswith(_ASKS):
            before = found[at - 1].split()[-_WINDOW_WORDS:] if at else []
            refers_back = _REFERS_BACK.search(sentence) and len(sentence.split()) < _WINDOW_WORDS // 2
            # In a short message, what comes before is often the question's subject: "I am a student."
            if not (before and (refers_back or is_short(message))):
                parts += _stretches(sentence)
            if is_short(pair := " ".join([*before, sentence])):
                parts.append(pair)
    parts = list(dict.fromkeys(parts or [part for sentence in found for part in _stretches(sentence)]))
    half = _MAX_PARTS // 2
    return (parts if len(parts) <= _MAX_PARTS else parts[:half] + parts[-half:]) or [message[:_SHORT_CHARS]]


def likeliest_parts(message: str, parts: Sequence[str], fit: Callable[[str], float]) -> list[str]:
    """Chooses the parts to try, in order: a short message whole, and then those that fit the sources best."""
    whole = [part for part in parts if part == message]
    others = [part for part in parts if part != message]
    ranked = sorted(others, key=lambda part: (-fit(part), len(part))) if len(others) > 1 else others
    return [*whole, *ranked][: _MAX_TRIES - len(whole)]


def wordings_for(message: str, passage: str) -> list[str]:
    """Chooses the parts of a message to ask of a passage, in order: by the longer words that they share."""
    parts = parts_that_may_ask(message)
    known = set(words(passage)) if len(parts) > 1 else set()
    return likeliest_parts(
        message, parts, lambda part: sum(len(one) > 3 for one in known.intersection(words(part)))
    )


def _stretches(sentence: str) -> list[str]:
    """Cuts a sentence that runs on into stretches from each interrogative, or with none into even ones."""
    if is_short(sentence):
        return [sentence]
    tokens = sentence.split()
    last = max(len(tokens) - _WINDOW_WORDS, 0)
    places = [(at, size) for at, word in enumerate(tokens) if _OPENS.match(word) for size in _QUESTION_WORDS]
    places = places or [(at, _WINDOW_WORDS) for at in (*range(0, last, _WINDOW_WORDS // 2), last)]
    joined = (" ".join(tokens[at : at + size]) for at, size in places)
    # A script with no spaces is cut by characters.
    return [text[at : at + _SHORT_CHARS] for text in joined for at in range(0, len(text), _SHORT_CHARS)]
