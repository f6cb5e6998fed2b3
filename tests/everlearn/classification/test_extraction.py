"""What is made of a tagger's spans, with a tagger that says what the test wants."""

from types import SimpleNamespace

import pytest

from everlearn.classification.entities.extraction import Extractor
from everlearn.classification.entities.tags import Tagged
from everlearn.classification.entities.values import KnownValues
from everlearn.classification.example import ClassificationExample
from everlearn.classification.words import word_spans, words_under
from everlearn.core.examples import Row
from everlearn.core.settings import Limits
from tests.service.test_entities import row


def example(written, **fields):
    """Makes an example as `row` does, in which `city_to` is the city in the role `to`."""
    given = row(written, **fields)
    spans = [span | {"entity": span["entity"].replace("_", ":")} for span in given["entities"]]
    return ClassificationExample.parse(given | {"entities": spans}, Limits())


def extracted(tagged, *memory):
    """Gives the entities of a text in which the tagger is sure of those marked, and most of the first."""
    request = example(tagged)
    words = word_spans(request.text)
    names = sorted({one.entity for one in request.entities})
    spans = [
        Tagged(words_under(words, one.start, one.end), names.index(one.entity), 0.99 - at / 100)
        for at, one in enumerate(request.entities)
    ]
    tagger = SimpleNamespace(
        tag=lambda *_: [spans], classes=[(name,) for name in names], dropped=names, complete=frozenset(names)
    )
    values = KnownValues()
    values.update([], memory)
    [found] = Extractor(tagger, values).extract([request], [[SimpleNamespace(words=words)]], [None])
    return [(one.entity, one.value) for one in found]


@pytest.mark.parametrize(
    ("tagged", "wanted"),
    [
        ("send [£12](amount).50 now", ["£12.50"]),
        ("send [£0](amount)[.99](amount)", ["£0.99"]),
        ("send [£1](amount)[,250](amount)[.50](amount) and [£3](amount)", ["£1,250.50", "£3"]),
        ("send 1,[000 pounds](amount)", ["1,000 pounds"]),
        ("send [£12](amount)[.50](date)", ["£12.50"]),
        ("send [£12](amount). [50](amount), [7](amount)k", ["£12", "50", "7"]),
    ],
)
def test_an_entity_is_never_a_part_of_a_number(tagged, wanted):
    assert extracted(tagged) == [("amount", value) for value in wanted]


def test_an_entity_that_the_rows_mark_inside_numbers_stays_there():
    rows = [Row(1, example("I give it [4](stars)/5")), Row(2, example("[£2](fee).50, [£3.50](fee)"))]
    assert extracted("[3](stars)/5 for [£1](fee).20", *rows) == [("stars", "3"), ("fee", "£1.20")]


def test_a_sure_tagger_keeps_its_choice_between_the_roles_of_an_entity():
    taught = Row(1, example("to [Bonn](city_to)"), taught_at=1)
    assert extracted("from [Bonn](city_from)", taught) == [("city:from", "Bonn")]


@pytest.mark.parametrize("taught_at", [None, 1], ids=["uploaded again", "given another label"])
def test_a_changed_synonym_wins_over_one_that_a_later_row_took_from_the_row_it_overrules(taught_at):
    old = example("to [Ely](city)", synonyms=[{"text": "Gotham", "entity": "city", "value": "New York"}])
    new = example("to [Diss](city)", synonyms=[{"text": "Gotham", "value": "JFK"}])
    later = Row(3, example("to [Ely](city)").completed_by(old), taught_at)
    assert extracted("to [Gotham](city)", later) == [("city", "New York")]
    assert extracted("to [Gotham](city)", Row(2, new), later) == [("city", "JFK")]
