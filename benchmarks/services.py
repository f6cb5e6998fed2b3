"""Real PostgreSQL, PgBouncer, Redis and S3 servers on loopback, for the tests and for the fleet's proof."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

_POSTGRES_USER = "postgres" if os.geteuid() == 0 else None  # it and PgBouncer refuse to run as root


class NotInstalled(Exception):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Postgres:
    def __init__(self, programs: Path, folder: Path) -> None:
        self._programs, self._data, self.port = programs, str(folder / "data"), free_port()
        if _POSTGRES_USER:
            shutil.chown(folder, _POSTGRES_USER)
        self._run("initdb", "-D", self._data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def start(self) -> None:
        options = f"-p {self.port} -h 127.0.0.1 -k '' -F"
        self._run("pg_ctl", "-D", self._data, "-o", options, "-l", f"{self._data}/log", "-w", "start")

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "-D", self._data, "-m", mode, "-w", "stop")

    def create_database(self, name: str) -> str:
        server = f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), *arguments]
        subprocess.run(command, user=_POSTGRES_USER, cwd="/", check=True, stdout=subprocess.DEVNULL)


class Listener:
    """A program that listens on a port. It keeps nothing from one start to the next."""

    def __init__(self, *command: str) -> None:
        self.port = free_port()
        self._command = [*command, "--port", str(self.port)]

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise RuntimeError(f"{self._command[0]} ended with status {self._process.returncode}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


class Redis(Listener):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"


class PgBouncer(Listener):
    """A pooler in transaction mode, which uses its connections in turn and resets each after use."""

    def __init__(self, program: str, postgres: Postgres, folder: Path, connections: int) -> None:
        self.port = free_port()
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "default_pool_size": connections,
            "server_round_robin": 1,
            "server_reset_query_always": 1,
            "server_login_retry": 1,
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port} user=postgres", "[pgbouncer]"]
        file = folder / "pgbouncer.ini"
        file.write_text("\n".join([*lines, *(f"{name} = {value}" for name, value in settings.items()), ""]))
        self._command = [program, *(["--user", _POSTGRES_USER] if _POSTGRES_USER else []), str(file)]

    def in_front_of(self, url: str) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}{urlsplit(url).path}"


class S3:
    """Moto, behind a relay that can be slowed or cut while the objects stay."""

    def __init__(self, behind: int) -> None:
        self._behind, self._port = behind, free_port()
        self.settings = {
            "s3_endpoint_url": f"http://127.0.0.1:{self._port}",
            "s3_access_key_id": "test",
            "s3_secret_access_key": "test",
            "s3_region": "us-east-1",
        }
        self.on_upload: Callable[[bytes], None] = lambda _: None  # sees each chunk that a client sends

    def start(self) -> None:
        self._sockets = [socket.create_server(("127.0.0.1", self._port))]
        threading.Thread(target=self._accept, args=(self._sockets,), daemon=True).start()

    def stop(self) -> None:
        for connection in list(self._sockets):
            _cut(connection)

    def _accept(self, sockets: list[socket.socket]) -> None:
        with suppress(OSError):
            while True:
                ends = [sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self._behind))]
                sockets += ends
                for arguments in ((*ends, lambda chunk: self.on_upload(chunk)), ends[::-1]):
                    threading.Thread(target=_relay, args=arguments, daemon=True).start()


def _relay(
    source: socket.socket, sink: socket.socket, on_chunk: Callable[[bytes], None] = lambda _: None
) -> None:
    """An `OSError` from `on_chunk` cuts the connection."""
    with suppress(OSError):
        while chunk := source.recv(1 << 20):
            on_chunk(chunk)
            sink.sendall(chunk)
    _cut(sink)


def _cut(connection: socket.socket) -> None:
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def _running(service: Postgres | Listener | S3) -> Iterator[None]:
    service.start()
    try:
        yield
    finally:
        service.stop()


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        raise NotInstalled("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        with _running(server):
            yield server


@contextmanager
def running_pgbouncer(postgres: Postgres, connections: int = 20) -> Iterator[PgBouncer]:
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        raise NotInstalled("PgBouncer is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = PgBouncer(program, postgres, Path(folder), connections)
        with _running(server):
            yield server


@contextmanager
def running_redis() -> Iterator[Redis]:
    if not shutil.which("redis-server"):
        raise NotInstalled("Redis is not installed")
    server = Redis("redis-server", "--bind", "127.0.0.1", "--save", "")
    with _running(server):
        yield server


@contextmanager
def running_s3() -> Iterator[S3]:
    moto = Listener(sys.executable, "-m", "moto.server", "--host", "127.0.0.1")
    with _running(moto), _running(server := S3(moto.port)):
        yield server
