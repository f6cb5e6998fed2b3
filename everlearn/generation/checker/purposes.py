"""The sentence does what its intents say: a failure is not worded as a booking, nor a check as a fact."""

import re

from everlearn.generation.checker.draft import Draft
from everlearn.generation.intents import Role, role_of
from everlearn.generation.senses import senses
from everlearn.generation.shapes import Form, Part
from everlearn.generation.surface import is_question
from everlearn.generation.words import is_placeholder, is_word, words

_DONE = (
    r"booked|reserved|confirmed|made|done|complete|completed|purchased|bought|scheduled|added|placed|processed|"
    r"sent|transferred|initiated|started|set|arranged|secured|finalized|ordered"
)
_FAILED = re.compile(
    r"\b(?:sorry|unable|unsuccessful\w*|fail\w*|apolog\w+|afraid|unfortunately|(?:could|can|was|were) not)\b"
)
_SUCCEEDED = re.compile(
    rf"\b(?:success\w*|(?:been|i have|'ve|is|are|'s|'re|was|were|i|has) (?:now |all |just )?(?:{_DONE})|"
    rf"^(?:\w+ ){{0,2}}(?:{_DONE}) [.!,]|(?:is|'s|now) on (?:its|the|it 's) way|"
    r"(?:now|is|started|begun) playing|playing now|"
    r"(?:has|have) (?:now )?(?:started|begun)|went through)"
)
_SIGNS = {
    Role.FAILURE: re.compile(
        rf"{_FAILED.pattern}|\b(?:there (?:is|are|'s) no|found no|"
        r"have no|not (?:have|find|any|carry)|there are not|^no)\b"
    ),
    Role.CONFIRM: re.compile(
        r"\b(?:confirm(?:ing)?|confirmation details|verify|review|check(?:ing)?|make sure|^so|"
        r"you (?:would like|'d like|want|wish))\b|\?"
    ),
    Role.ONLY: re.compile(r"\bonly\b"),
    Role.SELECT: re.compile(r"\?|\b(?:choose|pick|select)\b"),
    Role.MORE: re.compile(
        r"\b(?:else|more|further|other|another|additional|anymore)\b.*\?|"
        r"(?:that|this) (?:be )?all .*\?"
    ),
    Role.BYE: re.compile(
        r"\b(?:bye|goodbye|"
        r"have (?:yourself )?an? (?:\w+ )+(?:day|one|time|trip|evening)|enjoy|take care|see you)\b"
    ),
}
_SHOWN_BY_VALUES = (Role.INFORM, Role.COUNT, Role.OFFER, Role.REQUEST)


def each_intent_shows(draft: Draft) -> str | None:
    for part in draft.shape:
        role = role_of(part.intent)
        if part.slot and role in _SHOWN_BY_VALUES and (part.form is not Form.BARE or part.asks):
            continue
        if draft.is_piece and role is Role.CONFIRM:
            continue
        if not (draft.is_vouched(part) or _shows(part, role, draft)):
            return f"it does not clearly {part.intent.replace('_', ' ')}"
    return None


def no_false_outcome(draft: Draft) -> str | None:
    if not draft.english or Role.OTHER in draft.roles:
        return None
    if Role.SUCCESS not in draft.roles and _reports_success(draft):
        return "it reports something done, and the act does not"
    has_bad_news = Role.FAILURE in draft.roles or any(
        part.form in (Form.NO, Form.NONE) for part in draft.shape
    )
    if not has_bad_news and _FAILED.search(_spaced(draft.template)):
        return "it reports a failure, and the act does not"
    if not draft.roles & {Role.CONFIRM, Role.REQUEST} and "please confirm" in _spaced(draft.template):
        return "it asks for a confirmation, and the act does not"
    if Role.FAILURE not in draft.roles and {"instead", "alternatively", "however"} & set(draft.tokens):
        return "it corrects something that was not said"
    return None


def offers_stand(draft: Draft) -> str | None:
    """Beside a failure, what is on offer must not read as what failed."""
    offered = {
        part.placeholder for part in draft.shape if role_of(part.intent) is Role.OFFER and part.placeholder
    }
    if not (draft.english and offered):
        return None
    if Role.CONFIRM not in draft.roles and any(
        re.search(r"\b(?:correct|right)\?", text) for text in draft.questions
    ):
        return "it asks for a confirmation, and the act does not"
    if Role.FAILURE not in draft.roles:
        return None
    clauses = [clause for sentence in draft.sentences for clause in re.split(r" but | however", sentence)]
    failed = " ".join(
        clause for clause in clauses if _FAILED.search(_spaced(clause)) and not is_question(clause)
    )
    if any(placeholder in failed and "name" not in placeholder for placeholder in offered):
        return "it says that what is on offer has failed"
    return None


def _shows(part: Part, role: Role, draft: Draft) -> bool:
    spoken = list(filter(is_word, draft.tokens))
    if role is Role.PROPOSE or part.form is Form.ACTION:
        verb = (draft.glossary.name_words(part.slot) or ["book"])[0]
        asked = list(filter(is_word, words(" ".join(draft.questions))))
        return any(len(word) > 2 and _starts(verb, word) for word in asked)
    if draft.english and role is Role.SUCCESS:
        return _reports_success(draft)
    if draft.english and role in _SIGNS:
        return bool(_SIGNS[role].search(_spaced(draft.template)))
    if role in _SHOWN_BY_VALUES:  # a slot with no value, as in inform(parking), or no slot at all
        return not part.slot or any(draft.glossary.names(word, part.slot) for word in spoken)
    if role in (Role.CONFIRM, Role.SELECT):
        return bool(draft.questions)
    if not part.slot and any(draft.is_learned_cue(word, part) for word in spoken):
        return True
    telling = [word for word in draft.glossary.name_words(part.intent) if word != "inform"]
    return (
        draft.english
        and bool(telling)
        and all(any(senses(word) & senses(own) for word in spoken) for own in telling)
    )


def _starts(action: str, word: str) -> bool:
    return bool(senses(word) & senses(action)) or (len(word) > 3 and action.startswith(word))


def _reports_success(draft: Draft) -> bool:
    statements = (_spaced(sentence) for sentence in draft.sentences if not is_question(sentence))
    clauses = (clause for statement in statements for clause in re.split(r" (?:but|and) |(?<=,) ", statement))
    return any(
        _SUCCEEDED.search(clause) and not re.search(r"\b(?:not|unable|no)\b", clause) for clause in clauses
    )


def _spaced(template: str) -> str:
    return " ".join("x" if is_placeholder(token) else token for token in words(template))
