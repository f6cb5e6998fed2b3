"""This server's copy of the keys, so that checking one takes no query."""

import logging
import threading
from time import monotonic

from everlearn.core.errors import Outage, safe_message
from everlearn.core.settings import Settings
from everlearn.core.wire.keys import Identity, Role
from memory_store import keys
from memory_store.database import Database

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


class Keyring:
    """The settings' keys and the stored ones, by digest, so that a look-up's time tells nothing of a key."""

    def __init__(self, database: Database, settings: Settings) -> None:
        # It never goes back to False, so that no change in SQL can open a running server.
        self.is_required = False
        self._database = database
        self._lock = threading.Lock()
        self._configured = {
            digest: Identity(id=digest[: keys.ID_DIGITS], name=None, role=role, models=None)
            for role, secrets in ((Role.INFERENCE, settings.api_keys), (Role.ADMIN, settings.admin_keys))
            for digest in (keys.digest_of(secret.get_secret_value()) for secret in secrets)
        }
        self._all: dict[str, Identity] = {}
        self._grace_seconds = settings.key_grace_seconds
        self._read_at = 0.0
        self.refresh()

    @property
    def is_stale(self) -> bool:
        """Whether the stored keys were read too long ago to be trusted, since any may have been revoked."""
        return monotonic() - self._read_at > self._grace_seconds

    def find(self, digest: str) -> Identity | None:
        found = self._all.get(digest)
        return found if found is self._configured.get(digest) or not self.is_stale else None

    def refresh(self) -> None:
        """Reads the stored keys. One reading at a time, or an older could bring a revoked key back."""
        with self._lock, self._database.read() as connection:
            # A stored key comes last, so that it keeps its limits if it is also pasted into the settings.
            self._all = {**self._configured, **keys.by_digest(connection)}
            self._read_at = monotonic()
            self.is_required |= bool(self._all)

    def follow(self, stop: threading.Event) -> None:
        """Polls, for the changes that this server was not told of."""
        while not stop.wait(_POLL_SECONDS):
            try:
                self.refresh()
            except Outage:
                pass  # the version watcher logs it
            except Exception as error:
                log.warning("can't read the keys: %s", safe_message(error))
