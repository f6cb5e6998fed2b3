"""SetFit's last update. It starts afresh each time, so the earlier ones have no bearing on its accuracy."""

import json
import sys
import time
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    rows = {field: [row[field] for task in job["tasks"] for row in task] for field in ("text", "label")}
    model = SetFitModel.from_pretrained(job["backbone"])
    arguments = TrainingArguments(
        max_steps=job["steps"], body_learning_rate=job["learning_rate"], report_to="none", save_strategy="no"
    )
    trainer = Trainer(model, arguments, Dataset.from_dict(rows))

    # `Trainer.train` in its two halves, so that each C shares the tuned encoder.
    started = time.perf_counter()
    trainer.train_embeddings(rows["text"], rows["label"])
    features = model.encode(rows["text"])
    shared = time.perf_counter() - started

    asked, labels, seconds = model.encode(job["texts"]), {}, {}
    for freedom in (1, 10, 100, 1000):
        started = time.perf_counter()
        head = LogisticRegression(C=freedom, max_iter=300).fit(features, rows["label"])
        seconds[f"C={freedom}"] = [shared + time.perf_counter() - started]
        labels[f"C={freedom}"] = head.predict(asked).tolist()
    Path(sys.argv[2]).write_text(json.dumps({"labels": labels, "seconds": seconds}))


if __name__ == "__main__":
    main()
