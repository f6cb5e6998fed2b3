"""Wakes learners and servers through Redis. SQL stays the truth, and is polled for whatever Redis loses.

A new task's id goes into the stream `everlearn:tasks`. One learner of the group `learners` reads it, and then
claims a task in SQL. Servers hear of new versions and memory changes on the channel `everlearn:changes`. Any
database number but 0 is added to the channel's name, so that installations can share a Redis.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from everlearn.core.errors import InvalidInput, Unavailable

log = logging.getLogger(__name__)

STREAM, GROUP, CHANNEL = "everlearn:tasks", "learners", "everlearn:changes"
_STREAM_LENGTH = 1_000
_SWEEP_SECONDS = 1.0


class Signals:
    """Signals with no Redis: nothing is sent, so servers and learners poll more often."""

    poll_seconds = 0.25

    def task_queued(self, task_id: int) -> None:
        pass

    def wait_for_task(self) -> None:
        """Returns when it is worth looking for a task in SQL."""
        time.sleep(self.poll_seconds)

    def model_changed(self) -> None:
        pass

    def listen(self, on_change: Callable[[], None], stop: threading.Event) -> None:
        pass

    def ping(self) -> str:
        return "not used"


class RedisSignals(Signals):
    poll_seconds = _SWEEP_SECONDS

    def __init__(self, url: str) -> None:
        try:
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry
        except ImportError:
            raise Unavailable("Redis needs a driver: run `pip install redis`") from None

        once_more = Retry(NoBackoff(), 1)  # for a connection that a restart has closed
        connect = partial(redis.Redis.from_url, url, socket_connect_timeout=0.25, retry=once_more)
        try:
            self._sender: Any = connect(socket_timeout=0.25)
            self._receiver: Any = connect(socket_timeout=_SWEEP_SECONDS + 1)
            self._sender.connection_pool.make_connection()  # it connects to nothing yet
        except ValueError:
            raise InvalidInput("EVERLEARN_REDIS_URL is not a URL such as redis://host:6379/0") from None
        except TypeError as error:
            raise InvalidInput(f"EVERLEARN_REDIS_URL has an unknown option: {error}") from None
        self._error, self._refusal = redis.RedisError, redis.ResponseError
        # Unlike keys, channels are shared by all of a server's databases.
        number = self._sender.get_connection_kwargs().get("db")
        self._channel = f"{CHANNEL}:{number}" if number else CHANNEL
        self._name = f"{socket.gethostname()}-{os.getpid()}"
        self._is_down = False

    def task_queued(self, task_id: int) -> None:
        with self._surviving_outage():
            self._sender.xadd(STREAM, {"task": task_id}, maxlen=_STREAM_LENGTH)

    def wait_for_task(self) -> None:
        # A message needs no acknowledging: the lease in SQL is what hands a dead learner's task on.
        with self._surviving_outage(pause=Signals.poll_seconds):
            try:
                self._take_task(block=int(1000 * _SWEEP_SECONDS))
            except self._refusal as error:
                if not str(error).startswith(("NOGROUP", "UNBLOCKED")):  # at first, and after a loss of data
                    raise
                self._make_group()

    def model_changed(self) -> None:
        with self._surviving_outage():
            self._sender.publish(self._channel, "")

    def listen(self, on_change: Callable[[], None], stop: threading.Event) -> None:
        while not stop.is_set():
            with self._surviving_outage(pause=_SWEEP_SECONDS), self._receiver.pubsub() as channel:
                channel.subscribe(self._channel)
                while not stop.is_set():
                    if channel.get_message(timeout=_SWEEP_SECONDS):
                        on_change()

    def ping(self) -> str:
        """Tries each command that is used, and no other. A false signal only makes a process look in SQL."""
        try:
            self._make_group()
            self._sender.xadd(STREAM, {"task": 0}, maxlen=_STREAM_LENGTH)
            self._take_task(block=None)
            self._sender.publish(self._channel, "")
            with self._receiver.pubsub() as channel:
                channel.subscribe(self._channel)
                channel.get_message(timeout=_SWEEP_SECONDS)  # a refusal comes as the reply
        except self._error as error:
            raise Unavailable(f"Redis can't be used: {error}") from None
        return f"the stream {STREAM} and the channel {self._channel} can be used"

    def _take_task(self, block: int | None) -> None:
        self._receiver.xreadgroup(GROUP, self._name, {STREAM: ">"}, count=1, block=block, noack=True)

    def _make_group(self) -> None:
        try:
            self._receiver.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
        except self._refusal as error:
            if not str(error).startswith("BUSYGROUP"):  # it is there already
                raise

    @contextmanager
    def _surviving_outage(self, pause: float = 0.0) -> Iterator[None]:
        try:
            yield
        except self._error as error:
            if not self._is_down:
                log.warning("Redis can't be used, so SQL is polled: %s", error)
            self._is_down = True
            time.sleep(pause)
        else:
            self._is_down = False
