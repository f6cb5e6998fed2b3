"""adaptive-classifier, given each task in turn."""

import json
import sys
import time
from functools import cache
from pathlib import Path

from adaptive_classifier import AdaptiveClassifier


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    classifier, seconds = AdaptiveClassifier(job["backbone"]), []
    for task in job["tasks"]:
        started = time.perf_counter()
        classifier.add_examples([row["text"] for row in task], [row["label"] for row in task])
        seconds.append(time.perf_counter() - started)

    # Each blend of its prototypes and its head shares one encoding of the texts.
    classifier._get_embeddings = cache(classifier._get_embeddings)
    labels = {}
    for share in (1.0, 0.7, 0.3, 0.0):
        classifier.config.prototype_weight, classifier.config.neural_weight = share, 1 - share
        rankings = classifier.predict_batch(tuple(job["texts"]), k=1)
        labels[f"prototype_weight={share}"] = [ranking[0][0] for ranking in rankings]
    Path(sys.argv[2]).write_text(json.dumps({"labels": labels, "seconds": dict.fromkeys(labels, seconds)}))


if __name__ == "__main__":
    main()
