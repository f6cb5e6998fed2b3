"""The live versions' weights, in the forms that the peers read."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.running import live_files
from everlearn.classification.classifier import Classifier
from everlearn.generation.networks.adapters import layer_sizes, merged, new_adapters
from everlearn.generation.networks.transformer import BASE_FILE
from everlearn.nn import pretrained
from everlearn.nn.encoder import mean_over_tokens
from everlearn.nn.packing import unpack
from everlearn.qa.answerer import Answerer

CPU = torch.device("cpu")


class PlainClassifier(nn.Module):
    """The encoder and the head, with no memory and no adaptation."""

    def __init__(self, network: Any, head: dict[str, Tensor]) -> None:
        super().__init__()
        self.network, self._head = network, head

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        layers = self.network(input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True)
        pooled = [
            mean_over_tokens(layers.hidden_states[at], attention_mask) for at in self._head["depths"].tolist()
        ]
        features = nn.functional.normalize(torch.stack(pooled, 1) - self._head["centre"], dim=2).flatten(1)
        return (features @ self._head["weight"]).softmax(1)


class PlainReader(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        logits = self.network(input_ids=input_ids, attention_mask=attention_mask)
        return torch.stack([logits.start_logits, logits.end_logits], 1) * attention_mask[:, None]


def export(installation: Path, folder: Path) -> None:
    from transformers import AutoModel, AutoModelForQuestionAnswering

    save_networks(installation, folder)
    _to_ctranslate2(folder)
    classifier, reader = folder / "classifier", folder / "reader"
    encoder = AutoModel.from_pretrained(classifier, attn_implementation="eager")
    _to_onnx(PlainClassifier(encoder, torch.load(classifier / "head.pt")), classifier)
    _to_onnx(
        PlainReader(AutoModelForQuestionAnswering.from_pretrained(reader, attn_implementation="eager")),
        reader,
    )


def save_networks(installation: Path, folder: Path) -> None:
    """Saves them as `transformers` does, which is all that LitServe needs."""
    files = live_files(installation, "generator")
    writer, (tensors, config) = pretrained.load(files[BASE_FILE], CPU), unpack(files["adapters.safetensors"])
    adapters = new_adapters(layer_sizes(writer.network), config["rank"])
    adapters.load_state_dict(tensors)
    _save(writer, merged(writer.network, adapters), folder / "generator")
    for name in (BASE_FILE, "adapters.safetensors"):  # for our own beam search, served bare
        (folder / name).write_bytes(files[name])

    reader = Answerer.load(live_files(installation, "reader"), CPU).reader.pretrained
    _save(reader, reader.network, folder / "reader")

    classifier = Classifier.load(live_files(installation, "classifier"), CPU)
    encoder, head = classifier.encoder.pretrained, classifier.head
    weight = head.weight.T[: head.centre.numel()]  # the peers read no characters
    weight = weight if head.whitening is None else head.whitening @ weight
    plain = {"centre": head.centre, "weight": weight.contiguous(), "depths": torch.tensor(encoder.depths)}
    _save(encoder, encoder.network, folder / "classifier")
    torch.save(plain, folder / "classifier" / "head.pt")


def _save(source: pretrained.Pretrained, network: Any, folder: Path) -> None:
    from transformers import PreTrainedTokenizerFast

    names = {"pad_token": "pad_token_id", "eos_token": "eos_token_id"}
    ids = {name: source.config[key] for name, key in names.items() if source.config[key] is not None}
    special = {name: source.tokenizer.id_to_token(id) for name, id in ids.items()} | {"unk_token": None}
    tokenizer: Any = PreTrainedTokenizerFast
    tokenizer(
        tokenizer_object=source.tokenizer,
        **special | ({"unk_token": "<unk>"} if source.role == "writer" else {}),
    ).save_pretrained(folder)
    network.save_pretrained(
        folder, state_dict={name: one.clone() for name, one in network.named_parameters()}
    )


def _to_ctranslate2(folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(str(folder / "generator")).convert(str(folder / "ctranslate2"), force=True)


def _to_onnx(plain: PlainClassifier | PlainReader, folder: Path) -> None:
    """As ONNX Runtime's docs advise: its optimizer for transformers, and then dynamic quantization."""
    import onnx
    from onnxruntime import InferenceSession
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    names, ids = ["input_ids", "attention_mask"], torch.tensor([[1, 1, 1], [1, 1, 0]])
    network, path = plain.eval().network, folder / "float32.onnx"
    axes = {name: {0: "texts", 1: "tokens"} for name in names}
    torch.onnx.export(plain, (ids, ids), path, input_names=names, dynamic_axes=axes, dynamo=False)
    optimized = optimize_model(
        str(path), "bert", network.config.num_attention_heads, network.config.hidden_size
    )
    optimized.save_model_to_file(str(path))
    ids, mask = torch.randint(1000, 2000, (3, 9)), (torch.arange(9) < torch.tensor([[9], [4], [6]])).long()
    [found] = InferenceSession(path).run(None, {"input_ids": ids.numpy(), "attention_mask": mask.numpy()})
    torch.testing.assert_close(torch.from_numpy(found), plain(ids, mask), atol=1e-3, rtol=0)
    quantize_dynamic(
        path,
        folder / "int8.onnx",
        ["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
