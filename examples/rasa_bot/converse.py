"""Trains the bot with a real Rasa, runs it against a fresh server, and checks a conversation.

python -m examples.rasa_bot.converse PATH/TO/bin/rasa [--no-keys] [--backbone NAME]
"""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from everlearn import Client
from service.local_server import LocalServer

BOT = Path(__file__).parent
KEY = "the+bot's/key=&"
RASA_SETTINGS = {"RASA_TELEMETRY_ENABLED": "false", "SANIC_HOST": "127.0.0.1", "TF_CPP_MIN_LOG_LEVEL": "3"}

# What the user says, and a pattern for all that the bot answers.
UNTRAINED = [("a hotel in the north", r"I suggest Marigold House, in the north\. \[Book Marigold House\]")]
TRAINED = [
    ("/restart", ""),
    ("hello", r"Hello! I can find you a hotel\."),
    ("is there parking?", r"Sorry, I don't have that detail yet\."),
    ("I need a hotel", r"Which part of town would you like\? \[North\] \[Centre\]"),
    ('/find_hotel{"area": "north"}', r"(?!I suggest).*£92\.50.* \[Book Marigold House\]"),
    ("does it have parking?", r"(?!.*(\bno\b|not\b|n't|Please ask))(?=.*Marigold House).*park.*"),
    ("anything in the centre?", r"(?=.*Ben & Jerry's \(Annex\).*\[).*£140\.00.*"),
    ("is there parking?", r"(?=.*Ben & Jerry's).*(\bno\b|not\b|n't).*"),
    ("book it", r"(?!Booked, as).*\b[0-9A-F]{6}\b.*"),
    ("could my dog come too?", r"All our hotels take dogs\."),
    ("who won the world cup in 1966?", r"Sorry, I can only help with hotels\."),
    ("🙂 somewhere to sleep downtown", r"(?=.*Ben & Jerry's).*\bcentre\b.*"),  # a synonym in no example
    ("a hotel in the west", r"(?!.*None).*(\bno|n't).*"),
    ("bye", "Goodbye!"),
]
LONG_TEXT = "hello " * 30_000  # each turn of it adds some 360 KB to the events
LONG = [(LONG_TEXT, r"(Hello!|Sorry, I can only) .*")] * 15 + [("a hotel in the north", r".*£92\.50.*")]
CORRECTION = {"text": "toodle-pip", "label": "goodbye"}
CORRECTED = [("toodle-pip", "Enjoy your stay!")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rasa", type=lambda path: str(Path(shutil.which(path) or path).absolute()))
    parser.add_argument("--no-keys", action="store_true")
    parser.add_argument("--backbone", default="sclstm")
    arguments = parser.parse_args()
    settings = {"EVERLEARN_RASA_MAPPING": str(BOT / "everlearn.yml"), "EVERLEARN_LOG_EVERY_REQUEST": "true"}
    if not arguments.no_keys:
        settings |= {"EVERLEARN_API_KEYS": KEY, "EVERLEARN_ADMIN_KEYS": "admin-key"}

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(LocalServer(folder / "everlearn", settings=settings))
        client = stack.enter_context(Client(server.url, "admin-key"))
        client.learn(BOT / "data" / "nlu.yml")
        token = {} if arguments.no_keys else {"token": KEY}
        endpoints = {
            "nlu": {"url": f"{server.url}/rasa"} | token,
            "nlg": {"url": f"{server.url}/rasa/nlg"} | token,
        }
        bot = stack.enter_context(running_bot(arguments.rasa, folder / "bot", endpoints))
        wrong = converse(bot, UNTRAINED)
        client.learn(BOT.parent / "data" / "hotels.jsonl", options={"backbone": arguments.backbone})
        wrong += converse(bot, TRAINED + LONG)
        client.teach([CORRECTION])
        wrong += converse(bot, CORRECTED)
        size = len(bot.get("/conversations/guest/tracker", params={"include_events": "ALL"}).content)
        print(f"The tracker ended at {size:,} bytes. Wrong replies: {wrong}.")
        if "token" in server.log.read_text():
            sys.exit("The token is in the server's log.")
    sys.exit(bool(wrong))


def converse(bot: httpx.Client, turns: list[tuple[str, str]]) -> int:
    """How many replies were wrong."""
    wrong = 0
    for text, pattern in turns:
        messages = bot.post("/webhooks/rest/webhook", json={"sender": "guest", "message": text}).json()
        said = " ".join(
            part
            for message in messages
            for part in (message["text"], *(f"[{button['title']}]" for button in message.get("buttons", ())))
        )
        is_wrong = not re.fullmatch(pattern, said)
        if is_wrong or text != LONG_TEXT:
            print(f"> {text[:60]}\n  {said}" + "   <- WRONG" * is_wrong, flush=True)
        wrong += is_wrong
    return wrong


@contextmanager
def running_bot(rasa: str, folder: Path, everlearn: dict[str, dict[str, str]]) -> Iterator[httpx.Client]:
    shutil.copytree(BOT, folder, ignore=shutil.ignore_patterns("models", ".rasa"))
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        bot_port, actions_port = one.getsockname()[1], other.getsockname()[1]
    endpoints = everlearn | {"action_endpoint": {"url": f"http://127.0.0.1:{actions_port}/webhook"}}
    (folder / "endpoints.yml").write_text(yaml.safe_dump(endpoints))
    with (
        running([rasa, "train"], folder) as training,
        running([rasa, "run", "actions", "-p", str(actions_port)], folder) as actions,
    ):
        if training.wait():
            sys.exit((folder / "rasa.log").read_text())
        with (
            running([rasa, "run", "--enable-api", "-i", "127.0.0.1", "-p", str(bot_port)], folder) as core,
            httpx.Client(base_url=f"http://127.0.0.1:{bot_port}", timeout=300, trust_env=False) as bot,
        ):
            while not (answers(bot, "/status") and answers(bot, f"http://127.0.0.1:{actions_port}/health")):
                if core.poll() is not None or actions.poll() is not None:
                    sys.exit((folder / "rasa.log").read_text())
                time.sleep(0.5)
            yield bot


@contextmanager
def running(command: list[str], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | RASA_SETTINGS
    with (
        (folder / "rasa.log").open("a") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def answers(http: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return http.get(url).is_success
    return False


if __name__ == "__main__":
    main()
