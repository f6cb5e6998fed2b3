"""Where things are. The commands need these before they import anything slow."""

from urllib.parse import quote

DEFAULT_URL = "http://127.0.0.1:8000"


def model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"
