import pytest
import torch

from everlearn.classification.specialist import Specialist
from everlearn.core.errors import Unavailable
from everlearn.nn import pretrained
from everlearn.nn.encoder import Encoder
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.reader import Reader
from everlearn.qa.spans import window_spans

TEXTS = ["Hi", "The room was fine, but the breakfast was cold and late."]


@pytest.mark.parametrize("name", ["intfloat/e5-small-v2", "distilbert/distilbert-base-uncased"])
def test_a_specialist_starts_as_the_encoders_own_next_layers(backbone, name, float32):
    encoder = Encoder(backbone(name))
    specialist = Specialist.branch_off(encoder)
    states = encoder.encode(TEXTS).states
    inputs = encoder.pretrained.inputs([encoder.token_ids(TEXTS[0])])
    layers = encoder.pretrained.network(**inputs, output_hidden_states=True).hidden_states
    torch.testing.assert_close(
        specialist.pool(states)[0], layers[encoder.depths[1] + 2].mean(1)[0], atol=0.02, rtol=0
    )


def test_padding_does_not_change_a_texts_vector(encoder, float32):
    together, _ = Encoder(encoder).pool([Encoder(encoder).token_ids(text) for text in TEXTS])
    torch.testing.assert_close(
        together[0], Encoder(encoder).encode(TEXTS[:1]).pooled[0].float(), atol=0.01, rtol=0
    )


def test_a_long_text_keeps_its_start_and_end(encoder):
    ids = Encoder(encoder).token_ids("first " + "middle " * 20_000 + "last")
    words = encoder.tokenizer.decode(ids).split()
    assert (len(ids), words[0], words[-1]) == (128, "first", "last")


def test_a_special_token_in_a_text_is_text(encoder):
    assert Encoder(encoder).token_ids("a [SEP] b").count(encoder.tokenizer.token_to_id("[SEP]")) == 1


def test_a_window_is_what_the_tokenizer_makes_of_the_pair(reader, encoder):
    example = QaExample("Who wrote it?", "Ada wrote it.", ())
    [window] = Reader(reader).windows(example)
    pair = reader.tokenizer.encode(example.question, example.context)
    assert (window.ids, window.types) == (pair.ids, pair.type_ids)


def test_a_training_window_holds_its_answer(reader):
    context = "Nothing here. " * 200 + "The key is under the blue mat. " + "Nothing there. " * 200
    gold = Reader(reader).gold(QaExample("Where?", context, (Answer("blue mat", context.index("blue")),)))
    assert reader.tokenizer.decode(gold.window.ids[gold.start : gold.end + 1]) == " blue mat"


def test_a_span_never_cuts_a_price():
    context, offsets = "at £12.50 each", [(0, 2), (2, 4), (4, 6), (6, 7), (7, 9), (9, 14)]
    logits = torch.tensor([[0, 0], [9, 0], [0, 9], [0, 0], [0, 5], [0, 0]]).float()
    best = window_spans(logits, offsets, context)[0]
    assert context[best.start : best.end] == "£12.50"


def test_a_backbone_that_cannot_be_loaded_says_what_to_do(tmp_path):
    with pytest.raises(Unavailable, match="with safetensors weights"):
        pretrained.download(str(tmp_path), "encoder")


def test_a_folder_with_no_tokenizer_is_refused(encoder, tmp_path):
    encoder.network.save_pretrained(tmp_path)
    with pytest.raises(Unavailable, match="tokenizer's files are missing"):
        pretrained.download(str(tmp_path), "encoder")
