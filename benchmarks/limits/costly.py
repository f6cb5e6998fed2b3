"""The costliest requests that the default limits allow, and a caller who sends them back to back."""

import json
import random
import socket
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from benchmarks.speed.workloads import Workloads
from everlearn.core.settings import Limits

LIMITS = Limits()
_MARK = "QQQQQQ"  # replaced in each request, so that no two are alike


class Costly(NamedTuple):
    route: str
    body: Callable[[int], bytes]  # given its number


def _letters(number: int, length: int) -> str:
    return "".join(random.Random(number).choices("abcdefghijklmnopqrstuvwxyz", k=length))


def _marked(route: str, requests: list[Any]) -> Costly:
    """Encodes them once, since the caller shares its cores with the server."""
    body = json.dumps(requests).encode()
    return Costly(route, lambda number: body.replace(_MARK.encode(), _letters(number, len(_MARK)).encode()))


def _new_names(acts: int, items: int, chars: int, fields: tuple[str, ...]) -> Costly:
    names = (f"{_MARK}{_letters(number, chars - len(_MARK))}" for number in count())

    def item() -> dict[str, str]:
        return {"intent": "inform", "value": "Ely"} | {field: next(names) for field in fields}

    wanted = {"n": LIMITS.max_wordings, "explain": True}
    return _marked("/generate", [{"act": [item() for _ in range(items)], **wanted} for _ in range(acts)])


def _known_items(loads: Workloads) -> list[dict[str, str]]:
    """Gives an item for each intent and slot that the generator was taught."""
    items = (item for row in loads.taught_acts for item in row["act"])
    return list({(item["domain"], item["intent"], item.get("slot")): item for item in items}.values())


def new_shapes(loads: Workloads) -> list[Any]:
    """Makes short acts that the network must word: two to four known items of one domain, each mix once."""
    known, choose = _known_items(loads), random.Random(0)
    mixes = (choose.sample(known, choose.randint(2, 4)) for _ in range(5_000))
    acts = {json.dumps(act): act for act in mixes if len({item["domain"] for item in act}) == 1}
    return [{"act": act} for act in acts.values()]


def _known_slots(loads: Workloads) -> Costly:
    """Acts that the network is asked to word, and that the verifier has most to read of."""
    known = _known_items(loads)

    def body(number: int) -> bytes:
        choose = random.Random(number).sample
        acts = (
            choose(known, min(LIMITS.max_act_items >> at % 4, len(known))) for at in range(LIMITS.max_batch)
        )
        return json.dumps([{"act": act, "n": LIMITS.max_wordings} for act in acts]).encode()

    return Costly("/generate", body)


def costly_requests(loads: Workloads) -> dict[str, Costly]:
    prose = (
        " ".join(dict.fromkeys(row["context"] for row in loads.questions()))
        .encode("ascii", "ignore")
        .decode()
    )

    def texts(number: int, chars: int) -> list[str]:
        return [_MARK + prose[1_000 * at :][: chars - len(_MARK)] for at in range(number)]

    long_texts = texts(LIMITS.max_batch, LIMITS.max_request_bytes // LIMITS.max_batch - 500)
    passages = texts(LIMITS.max_batch_chars // LIMITS.max_text_chars, LIMITS.max_text_chars)
    asked = {"question": f"What is {_MARK}?", "top_k": LIMITS.max_spans}
    ranked = {"top_k": LIMITS.max_labels, "explain": True}
    return {
        "long texts": _marked("/classify", [{"text": text, **ranked} for text in long_texts]),
        "long passages": _marked("/answer", [{"context": text, **asked} for text in passages]),
        "new slots": _new_names(LIMITS.max_batch, LIMITS.max_act_items, 12, ("slot",)),
        "long names": _new_names(
            21, LIMITS.max_act_items, LIMITS.max_value_chars, ("domain", "intent", "slot")
        ),
        "small acts": _new_names(LIMITS.max_batch, 4, 60, ("intent", "slot")),  # which fill caches soonest
        "known slots": _known_slots(loads),
    }


class CostlyCaller:
    """Sends one request straight after another, and hangs up at the end."""

    def __init__(self, url: str, costly: Costly) -> None:
        self.statuses = Counter[str]()
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._is_over = False
        self._thread = threading.Thread(target=self._send, args=(costly,))

    def __enter__(self) -> Self:
        self._connection.connect()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        with suppress(OSError, AttributeError):
            self._connection.sock.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._connection.close()

    def _send(self, costly: Costly) -> None:
        try:
            for number in count():
                self._connection.request("POST", costly.route, costly.body(number))
                response = self._connection.getresponse()
                response.read()
                self.statuses[str(response.status)] += 1
                if self._is_over:
                    return
        except (OSError, HTTPException):
            if not self._is_over:
                self.statuses["cut off"] += 1
