"""An NLG module for ConvLab-2 and ConvLab-3, which has an Everlearn server word each act.

ConvLab needs an older Python and torch than Everlearn does, so it can't import the client. This file stands
alone, on the standard library of Python 3.7 or later, and can be copied into ConvLab's environment.
"""

from __future__ import annotations

import http.client
import json
import os
import time
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

_GROUPS = {"categorical", "non-categorical", "binary"}  # of a ConvLab-3 act
_PAUSES = (1, 2, 4)  # before each further try


class ConvLabNLG:
    """Words each of a ConvLab agent's acts through `/generate`, whose other fields are the `options`.

    `url` and `key` default to `EVERLEARN_URL` and `EVERLEARN_KEY`.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, timeout: float = 60, **options: Any
    ) -> None:
        url = url or os.environ.get("EVERLEARN_URL") or "http://127.0.0.1:8000"
        self._url = urlsplit(url if "://" in url else f"http://{url}")
        self._key = (os.environ.get("EVERLEARN_KEY", "") if key is None else key).strip()
        self._timeout = timeout
        self._options = options
        self.info_dict: dict[str, Any] = {}  # the last reply, which ConvLab's agents save with each turn

    def init_session(self) -> None:
        self.info_dict = {}

    def generate(self, action: Any) -> str:
        """Gives the action's sentence, or an empty one for no action. A refusal raises `RuntimeError`."""
        if isinstance(action, dict) and action.keys() <= _GROUPS and not any(action.values()):
            action = None
        if action and isinstance(action, list) and all(isinstance(item, dict) for item in action):
            # ConvLab-3's items outside their groups, which may still have their `start` and `end`.
            action = [{name: item[name] for name in item.keys() - {"start", "end"}} for item in action]
        self.info_dict = self._ask({**self._options, "act": action}) if action else {}
        return str(self.info_dict.get("text", ""))

    def to_cache(self, *args: Any, **kwargs: Any) -> None:
        """Saves nothing. ConvLab's deployment server calls it between turns, but this module has no state."""

    def from_cache(self, *args: Any, **kwargs: Any) -> None:
        pass

    def _ask(self, fields: dict[str, Any]) -> dict[str, Any]:
        body = json.dumps(fields, default=str).encode()  # numpy's numbers and Decimals, with their digits
        for pause in (*_PAUSES, None):
            try:
                status, content = self._post(body)
            except (OSError, http.client.HTTPException) as error:
                status, content = 503, f"it can't be reached ({error})"
            if status == 200:
                return dict(json.loads(content))
            if status not in (429, 502, 503) or pause is None:
                break
            time.sleep(pause)
        raise RuntimeError(f"Everlearn at {self._url.netloc} gave no sentence: {_detail(content)}")

    def _post(self, body: bytes) -> tuple[int, str]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        with closing(kind(self._url.netloc, timeout=self._timeout)) as connection:
            connection.request("POST", f"{self._url.path.rstrip('/')}/generate", body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")


def _detail(content: str) -> str:
    try:
        return str(json.loads(content)["detail"])
    except (ValueError, TypeError, KeyError):
        return content[:200]
