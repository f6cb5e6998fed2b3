"""`everlearn serve`: the web server, and its learner."""

import ctypes
import gc
import ipaddress
import logging
import platform
import resource
import socket
import sys
import threading
from contextlib import ExitStack, nullcontext
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn

from everlearn.core.errors import InvalidInput, Unavailable
from everlearn.core.logs import configure_logging
from everlearn.core.settings import Settings
from memory_store import keys
from memory_store.schema import check_rights
from memory_store.store import open_store
from service.learner_process import child_learner

if TYPE_CHECKING:
    from service.http.context import Services

log = logging.getLogger(__name__)

_FINISH_SECONDS = 10  # for the requests that are open
_OTHER_FILES = 1_024  # the database, uploads and weights
# A collection stops every request. So the young generations are kept small, and a full one is rare.
_COLLECTION_THRESHOLDS = (2_000, 1, 500)
_SWITCH_SECONDS = 0.0005  # the longest that a busy thread keeps the event loop waiting
_M_ARENA_MAX, _ARENAS = -8, 2


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, services: "Services") -> None:
        super().__init__(config)
        self._services = services

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Drains, then stops. Uvicorn's own would raise the signal again, and cut our clean-up short."""
        if self._services.draining.is_set():
            self.force_exit = True
            self._stop()
        else:
            # A load balancer goes on sending requests until it has seen that we are not ready.
            self._services.draining.set()
            timer = threading.Timer(self._services.settings.drain_seconds, self._stop)
            timer.daemon = True
            timer.start()

    def _stop(self) -> None:
        self.should_exit = True
        self._services.stopping.set()


def serve(settings: Settings, host: str, port: int, with_learner: bool) -> None:
    configure_logging(settings.log_format)
    _share_freed_memory()
    with _bind(host, port) as listener:
        address, port = listener.getsockname()[:2]
        store = open_store(settings)
        check_rights(store.database)
        with store.database.read() as connection:
            _require_keys_if_public(address, settings, bool(keys.by_digest(connection)))
        with child_learner(settings.data_dir) if with_learner else nullcontext():
            from service.http.app import create_app  # imports torch, while the learner does the same
            from service.http.connections import Connections

            app = create_app(settings, store, threading.Event())
            gc.freeze()  # or each full collection would stop the server to go through all that was imported
            gc.set_threshold(*_COLLECTION_THRESHOLDS)
            sys.setswitchinterval(_SWITCH_SECONDS)
            config = uvicorn.Config(
                app,
                http=Connections(_within_open_files(settings), app.state.services.refusals).protocol(),
                ws="none",
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=_FINISH_SECONDS,
                timeout_keep_alive=75,  # outlasts clients' idle connections, so none is closed under them
            )
            listener.listen(config.backlog)
            log.info("listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
            _Server(config, app.state.services).run([listener])
    store.database.close()


def _share_freed_memory() -> None:
    """glibc gives each thread its own heap, so each would keep what its largest request once took."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)


def _within_open_files(settings: Settings) -> Settings:
    """Asks for a file for each connection, or else lowers their limit, so that none takes the database's."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = settings.max_connections + _OTHER_FILES
    if 0 <= allowed < wanted:  # no limit is -1
        allowed = wanted if most < 0 else min(wanted, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, most))
        if allowed < wanted:
            connections = max(allowed - _OTHER_FILES, allowed // 2)
            log.warning("keeping to %d connections, since only %d files may be open", connections, allowed)
            return settings.model_copy(update={"max_connections": connections})
    return settings


def _require_keys_if_public(address: str, settings: Settings, has_stored_keys: bool = False) -> None:
    is_guarded = has_stored_keys or settings.api_keys or settings.admin_keys or settings.allow_no_keys
    if not is_guarded and not ipaddress.ip_address(address).is_loopback:
        raise InvalidInput(
            f"anyone who can reach {address} could read and delete everything; set EVERLEARN_ADMIN_KEYS, "
            "or EVERLEARN_ALLOW_NO_KEYS=true if something else guards the port"
        )


def _bind(host: str, port: int) -> socket.socket:
    """Takes the port before anything slow starts, so that a port in use is reported at once.

    The host `*` is every address: IPv4's, and IPv6's where the machine has it.
    """
    address = ("::" if socket.has_dualstack_ipv6() else "0.0.0.0") if host == "*" else host
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        with ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.socket(family, proto=socket.IPPROTO_TCP))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if host == "*" and family == socket.AF_INET6:
                listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            listener.bind((address, port))
            on_failure.pop_all()
    except OSError as error:
        raise Unavailable(f"can't listen on {host}:{port}: {error.strerror}; try --port or --host") from None
    return listener
