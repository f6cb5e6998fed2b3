"""A Hugging Face network with its tokenizer, as one file that loads with no model hub."""

import copy
import hashlib
import json
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from everlearn.core.errors import Unavailable, excerpt
from everlearn.core.stored_files import StoredFiles
from everlearn.nn import hub
from everlearn.nn.device import uses_int8
from everlearn.nn.graphs import BertGraph
from everlearn.nn.packing import pack, unpack
from everlearn.nn.span_heads import span_layer, span_states

Role = Literal["encoder", "reader", "writer", "verifier"]

# Read when `transformers` is imported, which is slow and so waits until a backbone is needed.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # it would open a pull request on the hub
os.environ.setdefault("USE_HUB_KERNELS", "NO")  # it would fetch compiled code from the hub, and run it
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

_FEWEST_TOKENS = 8

_loading = threading.RLock()  # `transformers` patches torch while it loads, and two threads can't import it
_downloading = threading.Lock()
_loaded: "weakref.WeakValueDictionary[tuple[str, torch.device], Pretrained]" = weakref.WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A loaded backbone. Versions and threads share it, so train only a `trainable()` copy."""

    config: dict[str, Any]
    tensors: dict[str, Tensor]  # empty where no graph may stand in for the network
    make_network: Callable[[], Any]
    device: torch.device
    tokenizer: Tokenizer
    role: Role
    max_tokens: int
    has_types: bool  # whether it takes token type ids
    has_head: bool  # false for a reader made from a plain encoder
    checksum: str

    @cached_property
    def network(self) -> Any:
        """The torch network. It is made on first use, since importing `transformers` takes seconds."""
        return self.make_network()

    @property
    def allows_graphs(self) -> bool:
        return bool(self.tensors) and uses_int8(self.device)

    @property
    def _uses_graph(self) -> bool:
        return self.allows_graphs and BertGraph.supports(self.config)

    @property
    def graph(self) -> BertGraph | None:
        """The 8-bit graph that gives the states at `depths`, if one may stand in for the network."""
        return self._graph if self._uses_graph else None

    @property
    def cache_key(self) -> str:
        """Names the weights and the arithmetic, for cached vectors. Pruning looks for the checksum last."""
        return f"{'int8' if self._uses_graph else 'float'}:{self.checksum}"

    @cached_property
    def _graph(self) -> BertGraph:
        return BertGraph(self.config, self.tensors, self.depths)

    @property
    def depths(self) -> list[int]:
        """The layers that are pooled: a third of the way up, two thirds, and the top."""
        layers = self.config.get("num_hidden_layers") or self.network.config.num_hidden_layers
        return [max(round(layers * third / 3), 1) for third in (1, 2, 3)]

    @property
    def word_vectors(self) -> Tensor:
        table: Tensor = self.graph.word_vectors if self.graph else self.network.get_input_embeddings().weight
        return table

    def trainable(self) -> "Pretrained":
        own = copy.deepcopy(self.network).requires_grad_()
        return replace(self, tensors={}, make_network=lambda: own, checksum="")

    def inputs(self, ids: Sequence[Sequence[int]], types: Sequence[Sequence[int]] = ()) -> dict[str, Tensor]:
        """Pads a batch into the network's keyword arguments."""

        def padded(rows: Sequence[Sequence[int]], value: int) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], True, value).to(self.device)

        inputs = {
            "input_ids": padded(ids, self.network.config.pad_token_id or 0),
            "attention_mask": padded([[1] * len(row) for row in ids], 0),
        }
        return inputs | {"token_type_ids": padded(types, 0)} if types and self.has_types else inputs

    def save(self) -> bytes:
        return _pack(self.network, self.tokenizer, self.role, self.max_tokens, self.has_types, self.has_head)


def load(packed: bytes, device: torch.device, checksum: str = "") -> Pretrained:
    """Loads a packed backbone, or gives the one already loaded with the same checksum."""
    checksum = checksum or hashlib.sha256(packed).hexdigest()
    with _loading:
        if found := _loaded.get((checksum, device)):
            return found
        tensors, stored = unpack(packed)
        config = stored.pop("config")
        tokenizer = Tokenizer.from_str(stored.pop("tokenizer"))
        tokenizer.encode_special_tokens = True  # a "[SEP]" in a user's text is text
        make = partial(build, stored["role"], config, tensors)
        if device.type != "cpu":
            make = partial(make().to, device)
            tensors = {}
        found = Pretrained(config, tensors, make, device, tokenizer, checksum=checksum, **stored)
        _loaded[checksum, device] = found
        return found


def load_file(files: Mapping[str, bytes], name: str, device: torch.device) -> Pretrained:
    """Loads a backbone from a version's files. Reads nothing if another version has loaded the same file."""
    checksum = files.checksums[name] if isinstance(files, StoredFiles) else ""
    return _loaded.get((checksum, device)) or load(files[name], device, checksum)


def build(role: Role, config: dict[str, Any], tensors: dict[str, Tensor]) -> Any:
    """Makes a frozen torch network from its config and weights."""
    with _loading:
        import transformers

        settings = transformers.AutoConfig.for_model(**config)
        if "scale_decoder_outputs" in config:  # T5 works it out afresh, from a flag that it has overwritten
            settings.scale_decoder_outputs = config["scale_decoder_outputs"]
        architecture = _loader(role, settings)._model_mapping[type(settings)]
        network = architecture.from_pretrained(
            None, config=settings, state_dict=dict(tensors), dtype=torch.float32
        )
        return network.eval().requires_grad_(False)


def download(name: str, role: Role) -> bytes:
    """Packs a backbone from a folder, the local cache, or else the hub. It runs no code from there."""
    try:
        tokenizer, network, missing = _read(name, role, is_offline=True)
    except Exception:  # whatever is wrong is met again, and reported
        with hub.reporting(name):
            if not Path(name).is_dir():
                hub.fetch(name)  # the long wait, outside the lock
            tokenizer, network, missing = _read(name, role, is_offline=False)
    fits_role = _can_write(network.config) if role == "writer" else not network.config.is_encoder_decoder
    if not fits_role or not tokenizer.is_fast:
        wanted = "a causal or sequence-to-sequence model" if role == "writer" else "an encoder"
        raise Unavailable(f"{excerpt(name, 200)} is not {wanted} with a fast tokenizer")
    if role in _PROBES:
        with refusing(network.config.model_type, role):
            _PROBES[role](network, torch.tensor([tokenizer("Is this the same?")["input_ids"]]))
    # A pooler is not used, and its random weights would give each download another checksum.
    if role == "encoder" and getattr(network, "pooler", None) is not None:
        for parameter in network.pooler.parameters():
            parameter.data.zero_()
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
    # RoBERTa keeps two positions for itself.
    max_tokens = min(tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", 514) - 2)
    has_types = "token_type_ids" in tokenizer.model_input_names
    has_head = role != "reader" or f"{span_layer(network.config.model_type)}.weight" not in missing
    return _pack(network, backend, role, max_tokens, has_types, has_head)


def _read(name: str, role: Role, is_offline: bool) -> tuple[Any, Any, set[str]]:
    """Gives the tokenizer, the network, and the names of the weights that its files lack."""
    with _loading:
        from transformers import AutoConfig, AutoTokenizer

    source: dict[str, Any] = {"local_files_only": is_offline, "trust_remote_code": False}
    tokenizer = AutoTokenizer.from_pretrained(name, **source)
    if len(tokenizer) - len(tokenizer.all_special_ids) < _FEWEST_TOKENS:
        raise OSError("its tokenizer's files are missing.")  # and `transformers` made an empty one
    loader = _loader(role, AutoConfig.from_pretrained(name, **source))
    with _loading:
        network, info = loader.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **source
        )
    return tokenizer, network, set(info["missing_keys"])


@contextmanager
def refusing(model_type: str, role: Role) -> Iterator[None]:
    """Surrounds a trial run of a network. Families differ, and a misused one may give wrong results."""
    try:
        with torch.no_grad():
            yield
    except Exception as error:  # each family fails in its own way
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(f"Everlearn can't use a {model_type} network as its {role}: {cause}") from None


def _probe_encoder(network: Any, ids: Tensor) -> None:
    layers = network(
        input_ids=ids, attention_mask=torch.ones_like(ids), output_hidden_states=True
    ).hidden_states
    shapes = [states.shape[:2] for states in layers[1:]]
    if shapes != [ids.shape] * network.config.num_hidden_layers:
        raise ValueError("its layers don't each give one state for each token")


def _probe_reader(network: Any, ids: Tensor) -> None:
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    ours = network.get_submodule(span_layer(network.config.model_type))(span_states(network, inputs))
    own = network(**inputs)
    if not torch.allclose(ours, torch.stack([own.start_logits, own.end_logits], -1), atol=1e-3):
        raise ValueError("it scores answers in a way of its own")


_PROBES = {"encoder": _probe_encoder, "reader": _probe_reader}


def default_backbone(name: str, role: Role, device: torch.device) -> Pretrained:
    """Downloads and loads a backbone for version 0, which has no files. The last few are kept loaded."""
    with _downloading:
        return _default_backbone(name, role, device)


@lru_cache(maxsize=5)
def _default_backbone(name: str, role: Role, device: torch.device) -> Pretrained:
    return load(download(name, role), device)


def _loader(role: Role, config: Any) -> Any:
    import transformers

    if role == "writer" and config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if role == "writer":
        return transformers.AutoModelForCausalLM
    if role == "verifier":
        return transformers.AutoModelForSequenceClassification
    return transformers.AutoModel if role == "encoder" else transformers.AutoModelForQuestionAnswering


def _can_write(config: Any) -> bool:
    """Whether it can generate. BERT loads as a causal model too, but would see the answer in training."""
    is_causal = getattr(config, "is_decoder", True)
    return getattr(config, "eos_token_id", None) is not None and (config.is_encoder_decoder or is_causal)


def _pack(
    network: Any, tokenizer: Tokenizer, role: Role, max_tokens: int, has_types: bool, has_head: bool
) -> bytes:
    config = json.loads(network.config.to_json_string(use_diff=False))
    for origin in ("_name_or_path", "transformers_version"):
        config.pop(origin, None)
    facts = {"role": role, "max_tokens": max_tokens, "has_types": has_types, "has_head": has_head}
    tied = dict(network.named_parameters(remove_duplicate=False)).keys() - dict(network.named_parameters())
    tensors = {name: tensor for name, tensor in network.state_dict().items() if name not in tied}
    return pack(tensors, {"config": config, "tokenizer": tokenizer.to_str(), **facts})
