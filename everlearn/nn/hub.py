"""Fetches a backbone's files from the model hub, and says why that failed and whether to wait."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from everlearn.core.errors import Outage, Unavailable, excerpt

# How long a task waits. A machine that can't connect at all more likely has no way to the hub.
_PATIENCE_SECONDS, _PATIENCE_SECONDS_UNCONNECTED = 600.0, 60.0
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.txt", "vocab.json", "merges.txt")
_WITH_NO_NETWORK = (
    "With no network, run `everlearn download` where there is one, and copy the hub's cache here"
)

_failures: dict[str, tuple[float, float]] = {}  # by backbone: the first and the last of a run of failures


def fetch(name: str) -> None:
    """Fills the local cache, the weights last, so that a backbone with weights is whole.

    `transformers` would take a file that the hub fails to send for one that the backbone lacks, and go on.
    """
    from huggingface_hub import hf_hub_download

    hf_hub_download(name, "config.json")
    for file in _TOKENIZER_SETTINGS:
        _fetch_if_there(name, file)
    if not _fetch_if_there(name, "tokenizer.json"):
        for file in _VOCABULARIES:
            _fetch_if_there(name, file)
    if not _fetch_if_there(name, "model.safetensors") and (
        index := _fetch_if_there(name, "model.safetensors.index.json")
    ):
        for shard in sorted(set(json.loads(index.read_text())["weight_map"].values())):
            _fetch_if_there(name, shard)


def _fetch_if_there(name: str, file: str) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.LocalEntryNotFoundError as error:
        # A mirror may answer for a missing file with a bare status, and not the hub's own error code.
        cause = error.__cause__
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in (403, 404):
            return None
        raise


@contextmanager
def reporting(name: str) -> Iterator[None]:
    """Raises `Outage` while the hub may yet come back, and `Unavailable` for any other failure."""
    try:
        yield
    except Exception as error:  # the hub's client, safetensors and torch each have their own
        reason, patience = _diagnosis(error)
        message = f"can't load the backbone {excerpt(name, 200)}: {reason}"
        if not patience:
            raise Unavailable(message) from None
        if _failing_for(name) < patience:
            raise Outage(message) from None
        raise Unavailable(f"{message}. It has failed for over {patience:.0f} seconds") from None
    _failures.pop(name, None)


def _failing_for(name: str) -> float:
    now = time.monotonic()
    first, last = _failures.get(name, (now, now))
    if now - last > 6 * _PATIENCE_SECONDS:  # far longer than one try: nobody has asked meanwhile
        first = now
    _failures[name] = first, now
    return now - first


def _diagnosis(error: BaseException) -> tuple[str, float]:
    """Gives the reason in words, and how many seconds it is worth waiting."""
    import httpx2
    from huggingface_hub import errors

    for cause in _causes(error):
        if isinstance(cause, errors.GatedRepoError):
            return "it is gated. Accept its terms on the model hub, and set HF_TOKEN to your token", 0
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "it is no folder, and the model hub has no such model. For a private one, set HF_TOKEN", 0
        if isinstance(cause, errors.HfHubHTTPError) and not isinstance(cause, errors.EntryNotFoundError):
            status = cause.response.status_code
            is_transient = status in (408, 429) or status >= 500
            advice = "" if is_transient else f". Check the name, HF_TOKEN and any proxy. {_WITH_NO_NETWORK}"
            return f"the model hub answered {status}{advice}", _PATIENCE_SECONDS * is_transient
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return (
                f"the model hub can't be reached ({cause}). {_WITH_NO_NETWORK}",
                _PATIENCE_SECONDS_UNCONNECTED,
            )
        if isinstance(cause, httpx2.TransportError | errors.XetDownloadError):
            return f"the download from the model hub broke off ({type(cause).__name__})", _PATIENCE_SECONDS
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return f"it is not in the local cache, and HF_HUB_OFFLINE is set. {_WITH_NO_NETWORK}", 0
    first_line = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"{first_line} It must be a Hugging Face model or a folder, with safetensors weights", 0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
