"""Tiny networks of each family, with random weights, saved as a user's folder would be."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

PAD, BOS, EOS = 0, 1, 2
_TOKENS = {"vocab_size": 259, "pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}
_SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
_BERT = _TOKENS | _SIZES | {"initializer_range": 0.2}
_LLAMA = _BERT | {"num_key_value_heads": 1, "head_dim": 16}
_GEMMA = _LLAMA | {"sliding_window": 8, "final_logit_softcapping": 3.0}
_BART = _TOKENS | {"d_model": 32, "init_std": 0.2}
for _side in ("encoder", "decoder"):
    _BART |= {f"{_side}_layers": 1, f"{_side}_attention_heads": 2, f"{_side}_ffn_dim": 48}

SETTINGS = {
    "bert": _BERT,
    "albert": _BERT | {"embedding_size": 16},
    "modernbert": _BERT | {"local_attention": 8, "cls_token_id": BOS, "sep_token_id": EOS},
    "qwen3": _LLAMA,
    "llama": _LLAMA,
    "gemma2": _GEMMA,
    "gemma3_text": _GEMMA | {"sliding_window_pattern": 3},
    "granite": _LLAMA | {"logits_scaling": 4.0},
    "cohere": _LLAMA | {"logit_scale": 0.25},
    "t5gemma": _TOKENS | {"encoder": _GEMMA, "decoder": _GEMMA, "initializer_range": 0.2},
    "mbart": _BART,
    "bart": _BART,
    "mamba": _BERT,
    "canine": _BERT | {"num_hash_buckets": 64, "max_position_embeddings": 64},
}


def make(family, loader="AutoModel", **changes):
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SETTINGS[family] | changes)
    return getattr(transformers, loader).from_config(config).eval()


def save(network, folder):
    """Saves it with a tokenizer of bytes, which starts each text with a BOS token."""
    import transformers

    specials = ["<pad>", "<s>", "</s>"]
    tokens = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: number for number, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", BOS), ("</s>", EOS)]
    )
    named = dict(zip(["pad_token", "bos_token", "eos_token"], specials, strict=True))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named).save_pretrained(folder)
    network.save_pretrained(folder)
    return str(folder)
