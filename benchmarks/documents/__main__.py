"""Answering from documents and FAQs. Each part adds its figures to one result file."""

import json
from pathlib import Path
from typing import Any

from benchmarks.documents import accuracy, help_centres, rival, scale, speed
from benchmarks.running import RESULTS, argument_parser, write_result

PARTS = {
    "xquad": accuracy.xquad,
    "faq": accuracy.faq,
    "help_centres": help_centres.measure,
    "scale": scale.measure,
    "haystack": rival.measure,
    "speed": speed.measure,
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("parts", nargs="+", choices=list(PARTS))
    parser.add_argument("--questions", type=int, default=1_190, help="of XQuAD; the default takes them all")
    parser.add_argument("--haystack", type=Path, help="the Python of an environment that has Haystack")
    arguments = parser.parse_args()
    for name in arguments.parts:
        figures = PARTS[name](arguments)
        path = RESULTS / "documents.json"
        earlier: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
        write_result("documents", earlier | {name: figures})


if __name__ == "__main__":
    main()
