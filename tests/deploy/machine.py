"""Runs containers' commands as local processes, with their addresses and folders moved to this machine."""

import os
import re
import shutil
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
from psycopg import sql

from benchmarks.services import NotInstalled, free_port, running_postgres
from tests.deploy.tools import ROOT, Process, tool

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "*": "127.0.0.1", "-::*": "-::1"}


class Machine(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._started = folder, 0
        self._ports = defaultdict(free_port)  # by a container's port
        self._addresses = {}
        self.http = self.enter_context(httpx.Client(trust_env=False, timeout=30))

    def add_service(self, host, port, container_port):
        self._addresses[f"{host}:{port}"] = f"127.0.0.1:{self._ports[container_port]}"

    def url(self, container_port, path):
        return f"http://127.0.0.1:{self._ports[container_port]}{path}"

    def status(self, container_port, path):
        with suppress(httpx.TransportError):
            return self.http.get(self.url(container_port, path)).status_code

    def start(self, command, env, mounts=()):
        """A `Path` in the command is one of this machine's, and stays as it is."""
        self._started += 1
        home = self._folder / str(self._started)
        folders = {mount: home / mount.strip("/") for mount in ("/tmp", *mounts)}
        for folder in folders.values():
            folder.mkdir(parents=True)

        def moved(text):
            flag, equals, value = text.partition("=") if text.startswith("-") else ("", "", text)
            if value.isdecimal() and int(value) in self._ports:
                value = self._ports[int(value)]
            elif "://" in value and not value.startswith("s3:"):
                # An address that is no service's fails here, and so nothing leaves this machine.
                value = re.sub(r"[\w.-]+:\d+(?=/|$)", lambda match: self._addresses[match[0]], value)
                assert urlsplit(value).hostname == "127.0.0.1"
            elif value.startswith("/"):
                value = folders[value]  # the rest of a container's files are read-only
            return f"{flag}{equals}{_TO_LOOPBACK.get(value, value)}"

        program = shutil.which(command[0], path=_PATH) or tool(command[0])
        arguments = [part if isinstance(part, Path) else moved(part) for part in command[1:]]
        if command[0] == "weed":
            arguments += self._private_ports_of_weed()
        ours = {"PATH": _PATH, "PYTHONPATH": str(ROOT), "HOME": str(home), "TMPDIR": str(folders["/tmp"])}
        ours |= {"HF_HUB_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        env = ours | {name: moved(value) for name, value in env.items()}
        return self.enter_context(Process([program, *arguments], home / "output", env))

    def start_postgres(self, env):
        """Does what the image's entry point does with these variables. Call it before `add_service`."""
        try:
            url = self.enter_context(running_postgres()).create_database("setup")
        except NotInstalled as error:
            pytest.skip(str(error))
        user, database = sql.Identifier(env["POSTGRES_USER"]), sql.Identifier(env["POSTGRES_DB"])
        with psycopg.connect(url, autocommit=True) as admin:
            admin.execute(sql.SQL("CREATE USER {} PASSWORD {}").format(user, env["POSTGRES_PASSWORD"]))
            admin.execute(sql.SQL("CREATE DATABASE {} OWNER {}").format(database, user))
            rules = Path(admin.execute("SHOW hba_file").fetchone()[0])
            rules.write_text("host all all 127.0.0.1/32 scram-sha-256\n")
            admin.execute("SELECT pg_reload_conf()")
        self._ports[5432] = urlsplit(url).port

    def _private_ports_of_weed(self):
        """A container has its loopback and its /tmp to itself."""
        flags = [f"-{part}.localSocket={part}.sock" for part in ("filer", "s3")]
        flags += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        for part in ("master", "volume", "filer", "s3"):
            port = free_port()
            flags.append(f"-{part}.port.grpc={port}")
            self.callback(Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink, missing_ok=True)
        return flags
