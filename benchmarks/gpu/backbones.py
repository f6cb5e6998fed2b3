"""Networks of the default backbones' sizes with random weights, so that nothing is downloaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, processors

_SPECIAL = ["<pad>", "</s>", "<s>"]
_LABELS = {
    "RobertaForSequenceClassification": {0: "contradiction", 1: "entailment", 2: "neutral"},
    "BertForSequenceClassification": {0: "relevance"},
}
# Each setting's network: its class, layers, width, attention heads and vocabulary.
_DEFAULTS = {
    "classifier_backbone": ("BertModel", 12, 384, 12, 30_522),
    "question_backbone": ("BertModel", 6, 384, 12, 30_522),
    "reader_backbone": ("RobertaForQuestionAnswering", 6, 768, 12, 50_265),
    "verifier_backbone": ("RobertaForSequenceClassification", 6, 768, 12, 50_265),
    "reranker_backbone": ("BertForSequenceClassification", 6, 384, 12, 30_522),
    "generator_backbone": ("T5ForConditionalGeneration", 6, 512, 8, 32_128),
}


def save_backbones(folder: Path, texts: Iterable[str], is_small: bool) -> dict[str, str]:
    """Gives each backbone's setting, and the folder that it names."""
    tokenizer = _tokenizer(texts)
    torch.manual_seed(0)
    for setting, (architecture, *sizes) in _DEFAULTS.items():
        if is_small:
            # A narrower T5 would not be trained on packed tokens, as the default is.
            sizes = [*((1, 64) if setting == "generator_backbone" else (3, 32)), 2, len(tokenizer)]
        _network(architecture, *sizes).save_pretrained(folder / setting)
        tokenizer.save_pretrained(folder / setting)
    return {setting: str(folder / setting) for setting in _DEFAULTS}


def _tokenizer(texts: Iterable[str]) -> Any:
    """Learns enough merges that a word is about one token, as it is in the real vocabularies."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, vocab_size=2_000, special_tokens=_SPECIAL, show_progress=False)
    pieces.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B </s>", [("</s>", 1), ("<s>", 2)]
    )
    fast: Any = transformers.PreTrainedTokenizerFast
    return fast(tokenizer_object=pieces._tokenizer, pad_token="<pad>", eos_token="</s>", model_max_length=512)


def _network(architecture: str, layers: int, width: int, heads: int, vocabulary: int) -> Any:
    kind = getattr(transformers, architecture)
    sizes: dict[str, Any] = {"hidden_size": width, "num_attention_heads": heads, "vocab_size": vocabulary}
    if architecture.startswith("T5"):
        sizes |= {"num_layers": layers, "d_ff": 4 * width, "d_kv": width // heads}
        return kind(kind.config_class(**sizes, decoder_start_token_id=0))
    sizes |= {"num_hidden_layers": layers, "intermediate_size": 4 * width, "max_position_embeddings": 514}
    labels = {"id2label": _LABELS[architecture]} if architecture in _LABELS else {}
    return kind(kind.config_class(**sizes, **labels, pad_token_id=0))
