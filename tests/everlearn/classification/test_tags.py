from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.classification.entities.tags import Tagged, best_spans, tags_of
from everlearn.classification.words import folded_words, word_spans


def is_whole(tags):
    """Whether each span that begins also ends, in one class."""
    opened = None
    for tag in tags:
        column, position = divmod(tag - 1, 4) if tag else (None, 3)
        if opened != (column if position in (1, 2) else None):
            return False
        opened = column if position in (0, 1) else None
    return opened is None


@pytest.mark.parametrize("seed", range(10))
def test_decoding_finds_the_best_of_all_whole_taggings(seed):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(9), 4))
    best = max(
        filter(is_whole, product(range(9), repeat=4)), key=lambda tags: log_probs[range(4), tags].sum()
    )
    assert tags_of(best_spans(log_probs), 4) == list(best)


def test_the_longer_of_two_overlapping_spans_is_learned():
    assert tags_of([Tagged(range(1, 2), 1), Tagged(range(2), 0)], 3) == [1, 3, 0]


def test_a_word_keeps_its_accents_and_an_emoji_its_parts():
    text = "Rene\u0301e👩‍👩‍👧7pm 東京"
    assert [text[slice(*word)] for word in word_spans(text)] == [
        "Rene\u0301e",
        "👩‍👩‍👧",
        "7",
        "pm",
        "東",
        "京",
    ]
    assert folded_words("RENE\u0301E  7PM") == folded_words("renée 7 pm")


@given(st.text())
def test_words_are_apart_and_have_a_folded_form_each(text):
    words = word_spans(text)
    assert sorted(edge for word in words for edge in word) == [edge for word in words for edge in word]
    assert len(folded_words(text)) == len(words)
