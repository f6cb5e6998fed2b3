"""`python -m tests.release.record` keeps this release's promises, for later ones to be tested against."""

import json
import tarfile
import tempfile
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

from everlearn.core.settings import Settings
from memory_store.transfer import export_all
from tests.harness import Site, sample
from tests.release.surface import surface
from tests.release.tiny import save_tiny_backbones

RECORDS = Path(__file__).with_name("records")

_PASSAGE = sample("policies")[0]["context"]
_ACTS = [
    "inform(name=Marigold House; price=£92.50)",
    "inform(name=Marigold House; parking=no) request(day)",
    "inform(destination=Port Ellen; fare=£14.20) request(seats)",
    "inform(price=£5)",
    "inform(colour=teal)",
]
_TEXTS = ["Any rooms left for Thursday?", "Get me a human", "Where has my parcel got to?"]
_QUESTIONS = ["When does check-in open?", "Who is welcome?", "What does breakfast cost?"]
_LISTS = ["/models", "/tasks", "/memory?limit=1000", "/models/classifier/cases"]
_MODELS = ["generator", "t5", "classifier", "mbpa", "reader", "payments", "help"]
_PAGE = "# Vans\n\nBook a day ahead.\n\n| Van | Day |\n|---|---|\n| Compact | £42 |\n| Luton | £87 |"
_ENTRY = {"question": "Can I bring my dog?", "answer": "Dogs are welcome."}


def fill(site):
    """Every kind of model and of weights file, and each thing that an operator can leave behind."""
    site.learn("hotels", sample("hotels", 70), {"backbone": "sclstm", "epochs": 20})
    site.teach({"act": "inform(price=£9)", "text": "A mere £9!"})
    tiny = {"backbone": "t5", "epochs": 3, "verifier_backbone": "none"}  # a real one would add 300 MB
    for name in ("hotels", "trains"):
        site.learn(name, sample(name, 20), tiny, model="t5")

    site.learn("travel", sample("travel_intents"), {"backbone": "bert"})
    site.learn("parcels", sample("parcel_intents"), {"write_probability": 0.5})
    site.post("/models/classifier/rollback")
    site.teach({"text": "Get me a human", "label": "human_agent"})
    site.call("DELETE", f"/memory/{site.teach({'text': 'Forget me', 'label': 'gone'})[0]}")
    site.call("PATCH", "/models/classifier/labels", {"from": "book_room", "to": "reserve"})
    site.post("/models/classifier/cases", {"examples": [{"text": "Get me a human", "label": "human_agent"}]})
    site.learn("travel", sample("travel_intents"), {"backbone": "bert", "method": "mbpa"}, model="mbpa")

    readers = {"backbone": "bert", "question_backbone": "bert"}
    site.finish(site.submit("policies", sample("policies"), readers))
    site.post("/models/reader/versions/1/promote", {"force": True})  # the gate trusts no untrained reader
    site.teach({"question": "Who is welcome?", "context": _PASSAGE, "answers": {"text": ["Dogs"]}})

    site.learn("payments", sample("payments"), {"backbone": "bert"}, model="payments")
    site.post("/memory/forget", {"contains": "Yuki"})
    site.learn("help", [{"document": _PAGE}, _ENTRY], readers, model="help")
    site.teach({"question": "Do you take pets?", "tied_to": _ENTRY["question"]}, model="help")


def exchanges(site):
    requests = [
        *(("/generate", {"act": act, "model": model}) for act in _ACTS for model in _MODELS[:2]),
        *(("/classify", {"text": text, "model": model}) for text in _TEXTS for model in _MODELS[2:4]),
        ("/classify", {"text": _TEXTS[2], "version": 2}),
        *(("/answer", {"question": question, "context": _PASSAGE}) for question in _QUESTIONS),
        ("/classify", {"text": "send £70 to Zoë", "model": "payments"}),
        *(
            ("/answer", {"question": one, "model": "help"})
            for one in (_ENTRY["question"], "Do you take pets?")
        ),
        *((path, None) for path in (*_LISTS, *(f"/models/{name}/versions" for name in _MODELS))),
    ]
    return [
        {"path": path, "request": body, "reply": site.call("POST" if body else "GET", path, body)}
        for path, body in requests
    ]


def main():
    record = RECORDS / version("everlearn")
    record.mkdir(parents=True)
    (record / "surface.txt").write_text("\n".join(surface()) + "\n")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save_tiny_backbones(Path())
        # In float32, where one processor's figures are another's to several digits.
        settings = Settings(data_dir="installation", precision="float32", allowed_backbones="sclstm,bert,t5")
        with Site(settings) as site:
            fill(site)
            Path("exchanges.json").write_text(json.dumps(exchanges(site)))
            export_all(site.store, Path("export.tar"))
        with tarfile.open(record / "stored.tar.xz", "w:xz") as archive:
            for name in ("installation", "export.tar", "exchanges.json"):
                archive.add(name)


if __name__ == "__main__":
    main()
