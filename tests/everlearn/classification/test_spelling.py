import pytest
import torch

from everlearn.classification.characters import character_features
from everlearn.classification.spelling import Speller


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("my crad!", "my card!"),
        ("acrd cardd crd csrd", "card card card card"),
        ("deactivate it", "deactivate it"),  # another first letter
        ("my cart", "my cart"),  # a real word
        ("Crad 4 Anja 👍", "card 4 Anja 👍"),
    ],
)
def test_a_slip_is_corrected_and_all_else_is_left(text, corrected):
    speller = Speller()
    speller.add("Reactivate my card")
    assert speller.corrected(text, is_word=lambda word: word == "cart") == corrected


def test_a_texts_character_features_do_not_depend_on_its_batch():
    texts = ["a", "", "my card", "👍", "\ud83d", "MY  CARD"]
    together = character_features(texts)
    assert torch.equal(together, torch.cat([character_features([text]) for text in texts]))
    assert torch.equal(together[2], together[5])
    assert together[2] @ character_features(["my crad"])[0] > together[2] @ together[3] + 0.2
