"""`everlearn demo`: teaches a fresh server all three kinds of model, and shows that it keeps them."""

import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from service.local_server import EVERLEARN, LocalServer

# A wheel carries the folder inside this package. A checkout has it among the examples.
_PACKAGED = Path(__file__).with_name("_samples")
SAMPLES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "examples" / "data"

HOTEL_ACTS = [
    "inform(name=Marigold House; area=old town) request(day)",
    "inform(name=Marigold House; price=£92.50)",
    "inform(name=Marigold House; parking=no)",
]
PASSAGE = "The sauna at Marigold House is open from 7 am until 9 pm, and costs £12.50 an hour."


def run(server: LocalServer, *arguments: str) -> None:
    print(f"$ everlearn {shlex.join(arguments)}", flush=True)
    subprocess.run([EVERLEARN, *arguments, "--url", server.url], cwd=SAMPLES, check=True)


def say(heading: str) -> None:
    print(f"\n== {heading}\n", flush=True)


def show_generation(server: LocalServer) -> None:
    say("Nothing is trained yet, so the reply is plain")
    run(server, "generate", HOTEL_ACTS[0])
    say("Teach it hotels. That takes about a minute on two cores")
    run(server, "learn", "hotels.jsonl")
    run(server, "generate", HOTEL_ACTS[0])
    say("Teach it trains. The report scores the earlier domain too")
    run(server, "learn", "trains.jsonl")
    run(server, "generate", "inform(destination=Port Ellen; fare=£14.20) request(seats)")
    say("It still speaks of hotels")
    for act in HOTEL_ACTS:
        run(server, "generate", act)


def show_classification(server: LocalServer) -> None:
    say("Teach it four intents, and then two more from ten rows")
    run(server, "learn", "travel_intents.jsonl", "parcel_intents.jsonl")
    for text in (
        "Any rooms left for Thursday?",
        "I'm still waiting for my package",
        "Who painted the Mona Lisa?",
    ):
        run(server, "classify", text)
    say("Add a label with no training")
    run(server, "classify", "Let me talk to a real person")
    for text in ("I want to speak to a human", "Put me through to an agent", "Can I talk to someone?"):
        run(server, "memory", "teach", text, "--label", "human_agent")
    run(server, "classify", "Let me talk to a real person")


def show_answers(server: LocalServer) -> None:
    say("It answers questions before any upload, and knows when it can't")
    for question in ("What does the sauna cost?", "Is there a pool?"):
        run(server, "answer", question, "--context", PASSAGE)
    say("Give it a help centre and an FAQ, and it finds the passage itself")
    run(server, "learn", "help", "faq.csv")
    for question in (
        "How much is a family room at the weekend?",
        "Can I bring my dog?",
        "Is there a casino?",
    ):
        run(server, "answer", question)
    say("It learns from questions too")
    run(server, "learn", "policies.jsonl")
    run(server, "answer", "When is the sauna open?", "--context", PASSAGE)


def show_all(keep_serving: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the server is stopped too
    with socket.socket() as probe:
        port = "8000" if keep_serving and probe.connect_ex(("127.0.0.1", 8000)) else "0"

    print(f"Starting a server that keeps nothing. Its model-written samples are in {SAMPLES}", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="everlearn-demo-") as folder,
        LocalServer(Path(folder), ["--port", port], {"EVERLEARN_REVIEW_SIZE": "100"}) as server,
    ):
        show_generation(server)
        show_classification(server)
        show_answers(server)
        if keep_serving:
            say(f"Still serving at {server.url}. Ctrl-C stops it")
            print(f"Open {server.url}/ in a browser for the console: its scores, a playground, and the")
            print("requests that it was unsure of. Or in another terminal, try")
            print(f"""curl {server.url}/generate -d '{{"act": "{HOTEL_ACTS[1]}"}}'""", flush=True)
            server.process.wait()
