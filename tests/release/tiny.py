"""Untrained backbones of a few thousand weights, in the real architectures."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, processors

from tests.harness import sample


def save_tiny_backbones(folder):
    """As the folders `bert` and `t5`."""
    pieces = ByteLevelBPETokenizer()
    texts = [row["text"] for name in ("hotels", "trains", "travel_intents") for row in sample(name)]
    pieces.train_from_iterator(
        texts, vocab_size=600, special_tokens=["<pad>", "</s>", "<s>"], show_progress=False
    )
    pieces.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B </s>", [("</s>", 1), ("<s>", 2)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, pad_token="<pad>", eos_token="</s>", model_max_length=512
    )
    size = {"vocab_size": len(tokenizer)}
    bert = transformers.BertConfig(
        **size, hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=32
    )
    t5 = transformers.T5Config(
        **size, d_model=32, d_kv=16, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    torch.manual_seed(0)
    networks = {
        "bert": transformers.BertForQuestionAnswering(bert),
        "t5": transformers.T5ForConditionalGeneration(t5),
    }
    for name, network in networks.items():
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
