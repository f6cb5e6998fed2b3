"""Generation from few rows, through HTTP: the Schema-Guided domains, FewShotWOZ, and each backbone."""

import json
import random
import time
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from sacrebleu import corpus_bleu

from benchmarks.running import (
    Steps,
    argument_parser,
    ask,
    learn_once,
    live_generator,
    read_rows,
    write_result,
)
from benchmarks.value_errors import names_in, value_errors
from everlearn.acts import parse_act
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.generator import Generator
from everlearn.generation.shapes import normal_name, shape_of
from everlearn.generation.templates import Aligned
from service.cli.local import read_file
from service.local_server import LocalServer

BACKBONES = ["sclstm", "scvae", "google-t5/t5-small", "distilbert/distilgpt2"]
BUSINESS = Path(__file__).parent / "business"
SOURCES = ["memory", "model", "composed", "plain"]

Rows = list[dict[str, Any]]
Domains = dict[str, tuple[Rows, Rows]]  # the rows to upload, and the rows to score


def schema_guided(data: Path, count: int, split: str) -> Domains:
    folders = sorted(path for path in (data / "generation" / "sgd").iterdir() if path.is_dir())
    return {
        folder.name: (read_rows(folder / "train.jsonl.gz")[:count], read_rows(folder / f"{split}.jsonl.gz"))
        for folder in folders
    }


def few_shot_woz(data: Path) -> Domains:
    def rows(path: Path) -> Rows:
        return [json.loads(entry.content) for entry in read_file(path).entries]

    folders = sorted(path for path in (data / "generation" / "fewshotwoz").iterdir() if path.is_dir())
    return {folder.name: (rows(folder / "train.txt"), rows(folder / "test.txt")) for folder in folders}


def one_corpus(data: Path, name: str, split: str) -> Domains:
    """ViGGO or E2E, from 300 rows."""

    def rows(part: str) -> Rows:
        found = read_rows(data / "generation" / name / f"{part}.jsonl.gz")
        return [GenerationExample.parse(row, Limits()).to_json() for row in found]

    return {name: (rows("train")[:300], rows(split))}


def text_bleu(rows: Rows, replies: Rows) -> float:
    """Gives sacreBLEU's score of each act's one reply, with its values, against all the act's references."""
    references = defaultdict(list)
    for row in rows:
        references[json.dumps(row["act"])].append(row["text"])
    said = {json.dumps(row["act"]): reply["text"] for row, reply in zip(rows, replies, strict=True)}
    streams = list(zip_longest(*(references[act] for act in said)))
    return float(corpus_bleu(list(said.values()), streams).score)


def templates(rows: Rows, domain: str, texts: list[str] | None = None) -> list[Aligned]:
    limits, texts = Limits(), texts or [row["text"] for row in rows]
    return [
        Delexicalizer().row(parse_act(row["act"], limits), text, domain)
        for row, text in zip(rows, texts, strict=True)
    ]


def served(server: LocalServer, domain: str, rows: Rows, **fields: Any) -> Rows:
    return ask(server, "/generate", [{"act": row["act"], "domain": domain, **fields} for row in rows])


def bleu_of(said: list[str], references: list[Aligned]) -> float:
    return bleu(said, [row.shape for row in references], [row.template for row in references])


def served_bleu(domain: str, rows: Rows, replies: Rows) -> float:
    said = templates(rows, domain, [reply["text"] for reply in replies])
    return bleu_of([row.template for row in said], templates(rows, domain))


def nearest(stored: list[Aligned], row: Aligned) -> str:
    """The first stored template among those whose items overlap most with the row's."""
    wanted = Counter(row.shape)

    def overlap(other: Aligned) -> float:
        items = Counter(other.shape)
        return sum((wanted & items).values()) / sum((wanted | items).values())

    return max(stored, key=overlap).template


def _has_plain_part(reply: dict[str, Any]) -> bool:
    return any(item["confidence"] is None for item in reply["explanation"]["items"])


def _expressed(act: Rows, reply: dict[str, Any]) -> Rows:
    """Gives the items whose values the version puts in its own words."""
    items = reply["explanation"]["items"]
    expressed = {(item["intent"], item["slot"]) for item in items if item["treatment"] == "expressed"}
    # A value with a digit is quoted, even beside an expressed value of its slot.
    worded = [item for item in act if not any(map(str.isdigit, item.get("value", "")))]
    return [
        item for item in worded if (normal_name(item["intent"]), normal_name(item.get("slot"))) in expressed
    ]


def score(
    server: LocalServer, generator: Generator, domain: str, train: Rows, test: Rows, folder: Path
) -> Any:
    stored, references = [row for row in templates(train, domain) if not row.fault], templates(test, domain)
    started = time.perf_counter()
    replies = served(server, domain, test, explain=True)
    seconds, shapes = time.perf_counter() - started, [row.shape for row in references]
    distinct = {row.shape: row for row in references}
    own = dict(zip(distinct, generator.greedy(list(distinct)), strict=True))
    near = {shape: nearest(stored, row) for shape, row in distinct.items()}
    names, seen = names_in(train + test), {tuple(sorted(row.shape)) for row in stored}
    read = [
        {"domain": domain, "act": row["act"], "text": reply["text"], "source": reply["source"]}
        | {
            "seen": tuple(sorted(shape)) in seen,
            "errors": value_errors(row["act"], reply["text"], names, _expressed(row["act"], reply)),
        }
        for row, shape, reply in zip(test, shapes, replies, strict=True)
    ]
    (folder / f"replies-{domain}.json").write_text(json.dumps(read))
    return {
        "replies": len(test),
        "with_value_errors": sum(bool(reply["errors"]) for reply in read),
        "unseen": sum(not reply["seen"] for reply in read),
        **{source: sum(reply["source"] == source for reply in replies) for source in SOURCES},
        "partly_plain": sum(reply["source"] == "composed" and _has_plain_part(reply) for reply in replies),
        "text_bleu": text_bleu(test, replies),
        "raw_ser": slot_error_rate([own[shape] for shape in shapes], shapes),
        "raw_bleu": bleu_of([own[shape] for shape in shapes], references),
        "nearest_bleu": bleu_of([near[shape] for shape in shapes], references),
        "served_bleu": served_bleu(domain, test, replies),
        "ms_a_new_shape": 1000 * seconds / len(distinct),
    }


def run(
    domains: Domains,
    folder: Path,
    split: str,
    learn_only: bool = False,
    follows_first: bool = False,
    **options: Any,
) -> dict[str, Any]:
    with LocalServer(folder) as server:
        server.wait_for_log("waiting for tasks")
        steps = Steps(folder)

        def learn(name: str) -> float:
            return float(learn_once(server, name, domains[name][0], **options)["seconds"])

        def first_domains_bleu(version: int) -> float:
            name, (_, test) = next(iter(domains.items()))
            return served_bleu(name, test, served(server, name, test, version=version))

        seconds = {name: steps.once(f"learn {name}", learn, name) for name in domains}
        if learn_only:
            return {}
        generator = live_generator(folder)
        scores = {
            name: steps.once(f"{split} {name}", score, server, generator, name, *rows, folder)
            for name, rows in domains.items()
        }
        versions = range(1, len(domains) + 1) if follows_first else ()
        curve = [steps.once(f"{split} version {n}", first_domains_bleu, n) for n in versions]
    return {"all": overall(list(scores.values())), "seconds": seconds, "first_bleu": curve, "domains": scores}


def overall(scores: list[dict[str, Any]]) -> dict[str, float]:
    """Counts are summed, and the other figures are means over the domains."""
    columns = {name: [one[name] for one in scores] for name in scores[0]}
    return {
        name: sum(values) if isinstance(values[0], int) else fmean(values) for name, values in columns.items()
    }


def backbones(data: Path, work: Path) -> dict[str, Any]:
    """On validation rows, since the default is chosen by it."""
    results = {}
    for backbone in BACKBONES:
        for count in (50, 300, 1000):
            domain = {"restaurants": schema_guided(data, count, "valid")["restaurants"]}
            result = run(
                domain, work / f"backbone-{backbone.rpartition('/')[2]}-{count}", "valid", backbone=backbone
            )
            results[f"{backbone} {count}"] = result["all"] | {"seconds": result["seconds"]["restaurants"]}
    return results


def business(work: Path) -> None:
    """Learns two model-written business domains as one task, and words acts that have no references."""
    folder = work / "business"
    with LocalServer(folder) as server:
        server.wait_for_log("waiting for tasks")
        lines = (
            (path, line) for path in sorted(BUSINESS.glob("*.jsonl")) for line in path.open(encoding="utf-8")
        )
        learn_once(server, "business", [json.loads(line) | {"domain": path.stem} for path, line in lines])
        for path in sorted(BUSINESS.glob("*-acts.txt")):
            domain, acts = path.stem.removesuffix("-acts"), path.read_text("utf-8").splitlines()
            replies = served(server, domain, [{"act": act} for act in acts])
            read = [
                {
                    "domain": domain,
                    "act": act,
                    "text": reply["text"],
                    "source": reply["source"],
                    "seen": False,
                }
                for act, reply in zip(acts, replies, strict=True)
            ]
            (folder / f"replies-{domain}.json").write_text(json.dumps(read))


def print_sample(work: Path) -> None:
    """Prints replies to shapes that no uploaded row had, each shape once, for a reader to judge."""
    for part, count in (("business", 120), ("fewshotwoz", 120), ("viggo", 60)):
        paths = sorted((work / part).glob("replies-*"))
        replies = [reply for path in paths for reply in json.loads(path.read_text())]
        unseen = {
            (one["domain"], *sorted(shape_of(parse_act(one["act"], Limits())))): one
            for one in replies
            if not one["seen"]
        }
        # Some business acts differ only in a flag or a status, which is what they test.
        pool = replies if part == "business" else list(unseen.values())
        for reply in random.Random(0).sample(pool, min(count, len(pool))):
            print(json.dumps({"part": part, **reply}, ensure_ascii=False))


def _drawn(rows: Rows, share: float) -> Rows:
    return random.Random(0).sample(rows, round(share * len(rows))) if share < 1 else rows


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "part", choices=["sgd-50", "sgd-300", "fewshotwoz", "viggo", "e2e", "business", "backbones", "sample"]
    )
    parser.add_argument("--split", choices=["test", "valid"], default="test", help="tune on valid")
    parser.add_argument(
        "--learn-only", action="store_true", help="the timed half, which needs a quiet machine"
    )
    parser.add_argument("--domains", nargs="+", help="only these, in their usual order")
    parser.add_argument("--share", type=float, default=1, help="of each domain's test rows, to score")
    arguments = parser.parse_args()
    part, data = arguments.part, arguments.data
    torch.set_num_threads(1)
    if part in ("sample", "business"):
        (print_sample if part == "sample" else business)(arguments.work)
        return
    if part == "backbones":
        result = backbones(data, arguments.work)
    else:
        if part in ("viggo", "e2e"):
            domains = one_corpus(data, part, arguments.split)
        elif part == "fewshotwoz":
            domains = few_shot_woz(data)
        else:
            domains = schema_guided(data, int(part[4:]), arguments.split)
        domains = {name: rows for name, rows in domains.items() if name in (arguments.domains or domains)}
        domains = {name: (train, _drawn(test, arguments.share)) for name, (train, test) in domains.items()}
        result = run(domains, arguments.work / part, arguments.split, arguments.learn_only, part == "sgd-300")
    if result and arguments.split == "test":
        write_result(f"generation-{part}", result)
    else:
        print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
