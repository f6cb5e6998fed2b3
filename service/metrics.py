"""What `/metrics` counts. No label holds users' text."""

from prometheus_client import Counter

GENERATED = Counter(
    "everlearn_generated", "Replies to /generate, by where the wording came from", ["model", "source"]
)
