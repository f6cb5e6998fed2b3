"""One log format for the server and the learner: lines of JSON, or text for a terminal."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str] = ContextVar("request_id", default="")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if not self._as_json:
            return super().format(record)
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": record.exc_info and record.exc_info[0] and self.formatException(record.exc_info),
        }
        return json.dumps({name: value for name, value in entry.items() if value})

    def formatException(self, ei: Any) -> str:
        """Formats a traceback without the exception's message, which may quote a user's text."""
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__])


def configure_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("everlearn", "memory_store", "learner", "service"):
        logging.getLogger(package).setLevel(logging.INFO)
