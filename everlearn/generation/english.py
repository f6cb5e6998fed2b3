"""What the checker knows of English before it has seen a row."""

import re

from everlearn.generation.words import is_word, stem, words


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


FUNCTION_WORDS = word_set("""
    a about after all along also although am an and another any anything are around as at be because
    been before being both but by can could did do does doing each either else every everything for from
    further had has have having he her here him his how however i if in into is it its just let may me
    might more most much must my neither no none nor not nothing now of off on one ones only onto or
    other others our out over per please shall she should since so some something still such than that
    the their them then there these they this those though through to too under until up upon us very
    via was we were what when where whether which while who whom whose why will with within without
    would yes yet you your yours yourself
""")
# Words that state no fact of their own, so that any act may use them.
HARMLESS = stems("""
    able absolutely according actually add additional afraid again ahead alright alternative
    alternatively apologize apology appear approximately around arrange ask assist assistance available
    begin between bye call called care certainly change check choice choose come complete confirm
    confirmation consider correct course criteria currently day definitely describe desire detail done
    double enjoy ensure exactly expect feature final find fine first fit follow found get give glad go
    good goodbye got great happen happy hello help hi hope idea include indeed info information instead
    interest interested item kind kindly know like list listing look love lovely made make many match
    matter may maybe mean meet mind model name need nice offer ok okay opinion option order particular
    perfect perhaps place plan pleasure possible prefer preference problem proceed product provide ready
    recommend recommendation regard repeat request require requirement rest result review right safe
    schedule say search see seem select set sorry sound specific specify suggest suggestion sort suit
    suitable sure take tell thank thanks thing today think total try type unable understand
    unfortunately update use verify visit want way welcome well went wish wonderful work worry
""")
# Words that a writer adds for colour, and that would be untrue of the next thing offered.
CLAIMS = word_set("""
    affordable amazing authentic awesome beautiful best bigger biggest cheap cheaper cheapest closest
    couple cozy delicious earliest excellent expensive fabulous famous fantastic fastest favorite
    favourite few finest free highly incredible inexpensive large latest lots lowest luxurious nearby
    nearest newest popular powerful renowned reputable reputed several small spacious superb top
""")
NUMBERS_AND_DATES = word_set("""
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand
    million dozen half monday tuesday wednesday thursday friday saturday sunday january february march
    april june july august september october november december today tomorrow tonight yesterday noon
    midnight
""")
COUNTABLE = word_set("""
    adult apartment appointment attraction bath bathroom bed bedroom bus cab car child choice day degree
    dentist doctor dollar euro event film flight game guest guesthouse home hotel hour house item kid
    laptop layover match mile minute month movie night option order passenger person place point port
    pound property reservation restaurant result ride rider room salon seat show song star stop table
    television therapist ticket train transfer traveler traveller week year
""")

_ENGLISH = (
    FUNCTION_WORDS - word_set("a also am an as do for her i in is me no of on or per so to was will")
) | word_set("available sorry thanks thank goodbye")
_OTHER_LANGUAGES = word_set("""
    aan al auch auf avec bir che con da das de dem den der des det di die du ein eine einen el en er es
    est et für gibt het ich il ist je jest kein keine la las le les los mit nach nicht nie niet non não
    och og para pas por pour que sie sind som sont tiene um uma un una und une van ve voor vous wir y zu
    är è é bitte bei haben hat ihnen ihr ihre ja lautet noch vom von welche welcher wie zum hay oui sí
""")
_ASKING = re.compile(
    r"^(?:\w+, )?(?:(?:what|when|where|which|who|how|why)\b(?! (?:a|an|you|i)\b)"
    r"|(?:is|are|do|does|did|can|could|shall|should|would|will|may) (?:i|you|we|it|that|this|there)\b"
    r"|anything else)",
    re.IGNORECASE,
)
_BIDDING = re.compile(
    r"\b(?:tell|give|let) (?:me|us)\b|\bplease (?:provide|specify|enter|choose|say)\b", re.I
)


def states_nothing(word: str) -> bool:
    return word in FUNCTION_WORDS or stem(word) in HARMLESS


def englishness(template: str) -> int:
    """Above 0 if the words are English, below if they are not, and 0 if they don't tell."""
    found = [word for word in words(template) if is_word(word)]
    english = sum(word in _ENGLISH for word in found)
    foreign = sum(word in _OTHER_LANGUAGES or not word.isascii() for word in found)
    return (
        english - foreign
        if english or foreign
        else int(any(stem(word) in HARMLESS or word == "is" for word in found))
    )


def is_english(template: str) -> bool:
    return englishness(template) > 0


def asks_by_its_words(sentence: str) -> bool:
    """A question, whatever mark it ends in."""
    return bool(_ASKING.match(sentence))


def bids(sentence: str) -> bool:
    """Asks with no question, as "Tell me your name." does."""
    return bool(_BIDDING.search(sentence))
