"""`everlearn serve`: the web server, and its learner."""

import logging
import socket
import threading
from contextlib import nullcontext
from types import FrameType

import uvicorn

from everlearn.errors import Unavailable
from everlearn.logs import configure_logging
from everlearn.settings import Settings
from memory_store.store import open_store
from service.learner_process import child_learner

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 10


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: threading.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again, which would cut our own ending short."""
        self.force_exit = self.should_exit
        self.should_exit = True
        self._stopping.set()


def serve(settings: Settings, host: str, port: int, with_learner: bool) -> None:
    configure_logging()
    store = open_store(settings)
    with _bind(host, port) as listener, child_learner(settings.data_dir) if with_learner else nullcontext():
        from service.http.app import create_app  # imports torch, while the learner does the same

        stopping = threading.Event()
        config = uvicorn.Config(
            create_app(settings, store, stopping),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_keep_alive=75,  # outlasts clients' idle connections, so none is closed under them
        )
        listener.listen(config.backlog)
        log.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        _Server(config, stopping).run([listener])
    store.database.close()


def _bind(host: str, port: int) -> socket.socket:
    """Before anything slow starts, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Unavailable(f"can't listen on {host}:{port}: {error.strerror}; try --port or --host") from None
    return listener
