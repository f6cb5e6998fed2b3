"""One log format for the server and the learner."""

import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("everlearn", "memory_store", "learner", "service"):
        logging.getLogger(package).setLevel(logging.INFO)
