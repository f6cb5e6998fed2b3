"""The servers that we are measured against: `python -m benchmarks.speed.peers FOLDER PORT SETUP`."""

import asyncio
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import litserve
import numpy as np
import torch
import uvicorn
from tokenizers import Tokenizer

from benchmarks.speed.exports import PlainClassifier
from benchmarks.speed.workloads import shape
from everlearn.generation.networks.generator import load_generator
from everlearn.nn.device import THREADS, in_bf16

Batch = list[dict[str, Any]]
Engine = Callable[[Batch], Batch]

_BEAM, _MAX_TOKENS = 4, 160

litserve.server._MCP_AVAILABLE = False  # it can't start where `mcp` is installed and `fastmcp` is not


class Setup(NamedTuple):
    server: str  # `litserve` or `bare`
    engine: str  # one of `ENGINES`
    model: str
    batch_size: int = 32
    workers: int = 1
    device: str = "cpu"


class Transformers:
    def __init__(self, folder: Path, setup: Setup) -> None:
        from transformers import (
            AutoModel,
            AutoModelForQuestionAnswering,
            AutoModelForSeq2SeqLM,
            AutoTokenizer,
        )

        self._setup, folder = setup, folder / setup.model
        torch.set_num_threads(max(THREADS // setup.workers, 1))
        loaders: Any = {
            "generator": AutoModelForSeq2SeqLM,
            "classifier": AutoModel,
            "reader": AutoModelForQuestionAnswering,
        }
        self._network = loaders[setup.model].from_pretrained(folder).to(setup.device)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        if setup.model == "classifier":
            self._network = PlainClassifier(self._network, torch.load(folder / "head.pt", setup.device))

    @torch.inference_mode()
    def __call__(self, batch: Batch) -> Batch:
        by_model = {"generator": self._generate, "classifier": self._classify, "reader": self._answer}
        with in_bf16(torch.device(self._setup.device)):
            return by_model[self._setup.model](batch)

    def _inputs(self, *texts: list[str], **options: Any) -> Any:
        found = self._tokenizer(
            *texts, padding=True, return_tensors="pt", return_token_type_ids=False, **options
        )
        return found.to(self._setup.device)

    def _generate(self, batch: Batch) -> Batch:
        inputs = self._inputs([one["text"] for one in batch])
        made = self._network.generate(
            **inputs, num_beams=_BEAM, max_new_tokens=_MAX_TOKENS, early_stopping=True
        )
        return [{"text": text} for text in self._tokenizer.batch_decode(made, skip_special_tokens=True)]

    def _classify(self, batch: Batch) -> Batch:
        return _labels(self._network(**self._inputs([one["text"] for one in batch])).float().cpu().numpy())

    def _answer(self, batch: Batch) -> Batch:
        texts = ([one[field] for one in batch] for field in ("question", "context"))
        inputs = self._inputs(*texts, truncation="only_second", max_length=384)
        logits = self._network(**inputs)
        spans = zip(inputs.input_ids, logits.start_logits.argmax(1), logits.end_logits.argmax(1), strict=True)
        return [{"answer": self._tokenizer.decode(ids[start : end + 1])} for ids, start, end in spans]


def _labels(scores: Any) -> Batch:
    return [{"label": int(row.argmax()), "score": float(row.max())} for row in scores]


def _ctranslate2(folder: Path, setup: Setup) -> Engine:
    import ctranslate2

    tokenizer = Tokenizer.from_file(str(folder / "generator" / "tokenizer.json"))
    ids = tokenizer.get_vocab()
    translator = ctranslate2.Translator(
        str(folder / "ctranslate2"),
        setup.device,
        compute_type="int8",
        inter_threads=setup.workers,
        intra_threads=max(THREADS // setup.workers, 1),
    )

    def answer(batch: Batch) -> Batch:
        prompts = [tokenizer.encode(one["text"]).tokens for one in batch]
        made = translator.translate_batch(
            prompts, beam_size=_BEAM, max_decoding_length=_MAX_TOKENS, max_batch_size=8
        )
        return [{"text": tokenizer.decode([ids[token] for token in one.hypotheses[0]])} for one in made]

    return answer


def _onnx_runtime(folder: Path, setup: Setup) -> Engine:
    import onnxruntime

    tokenizer = Tokenizer.from_file(str(folder / setup.model / "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(384, strategy="only_second" if setup.model == "reader" else "longest_first")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = max(THREADS // setup.workers, 1)
    session = onnxruntime.InferenceSession(folder / setup.model / "int8.onnx", options)

    def answer(batch: Batch) -> Batch:
        found = tokenizer.encode_batch(
            [one.get("text") or (one["question"], one["context"]) for one in batch]
        )
        ids, mask = np.array([one.ids for one in found]), np.array([one.attention_mask for one in found])
        [scores] = session.run(None, {"input_ids": ids, "attention_mask": mask})
        if setup.model == "classifier":
            return _labels(scores)
        spans = zip(ids.tolist(), scores.argmax(2), strict=True)
        return [{"answer": tokenizer.decode(own[start : end + 1])} for own, (start, end) in spans]

    return answer


def _our_beam(folder: Path, setup: Setup) -> Engine:
    """Everlearn's beam search alone, with no verifier and no filling in."""
    files = {path.name: path.read_bytes() for path in folder.glob("*.safetensors")}
    generator = load_generator(files, torch.device(setup.device))
    generator.settle()
    return lambda batch: [{"text": "".join(beam[:1])} for beam in generator.propose(list(map(shape, batch)))]


ENGINES: dict[str, Callable[[Path, Setup], Engine]] = {
    "transformers": Transformers,
    "ctranslate2": _ctranslate2,
    "onnxruntime": _onnx_runtime,
    "beam": _our_beam,
}


class Lit(litserve.LitAPI):  # type: ignore[misc]
    def __init__(self, folder: Path, setup: Setup) -> None:
        super().__init__(setup.batch_size, batch_timeout=0.005 if setup.batch_size > 1 else 0)
        self._folder, self._setup = folder, setup

    def setup(self, device: str) -> None:
        self._answer = ENGINES[self._setup.engine](self._folder, self._setup)

    def decode_request(self, request: dict[str, Any]) -> dict[str, Any]:
        return request

    def predict(self, given: Any) -> Any:
        return self._answer(given) if isinstance(given, list) else self._answer([given])[0]


class Bare:
    """The least that serves an engine: whatever arrives while one batch runs makes up the next."""

    def __init__(self, answer: Callable[[Batch], Batch], setup: Setup) -> None:
        self._answer, self._batch_size, self._workers = answer, setup.batch_size, setup.workers
        self._waiting: list[tuple[dict[str, Any], asyncio.Future[Any]]] = []
        self._running: list[asyncio.Task[None]] = []

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        body = b""
        if scope["method"] == "POST":
            reply = asyncio.get_running_loop().create_future()
            self._waiting.append((json.loads((await receive())["body"]), reply))
            self._running = [task for task in self._running if not task.done()]
            if len(self._running) < self._workers:
                self._running.append(asyncio.create_task(self._drain()))
            body = json.dumps(await reply).encode()
        await send(
            {
                "type": "http.response.start",
                "status": 200,
                "headers": [(b"content-length", b"%d" % len(body))],
            }
        )
        await send({"type": "http.response.body", "body": body})

    async def _drain(self) -> None:
        while batch := self._waiting[: self._batch_size]:
            del self._waiting[: len(batch)]
            replies = await asyncio.to_thread(self._answer, [request for request, _ in batch])
            for (_, waiting), reply in zip(batch, replies, strict=True):
                waiting.set_result(reply)


def main() -> None:
    folder, port, setup = Path(sys.argv[1]), int(sys.argv[2]), Setup(*json.loads(sys.argv[3]))
    if setup.server == "litserve":
        server = litserve.LitServer(
            Lit(folder, setup), "cpu", workers_per_device=setup.workers, timeout=False
        )
        server.run("127.0.0.1", port, num_api_servers=1, log_level="warning", generate_client_file=False)
    else:
        answer = ENGINES[setup.engine](folder, setup)
        uvicorn.run(Bare(answer, setup), port=port, log_level="warning", lifespan="off")


if __name__ == "__main__":
    main()
