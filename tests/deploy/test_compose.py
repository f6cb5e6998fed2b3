"""The Compose file as Compose reads it, with its commands run as local processes."""

import json
import re
import shutil

import pytest

from tests.deploy.machine import Machine
from tests.deploy.tools import DEPLOY, ROOT, Refused, run, tool


@pytest.fixture
def folder(tmp_path):
    own = shutil.ignore_patterns("*.env")
    return shutil.copytree(DEPLOY / "compose", tmp_path / "deploy/compose", ignore=own)


def services(folder, *files):
    env = {"HOME": str(folder), "DOCKER_HOST": f"unix://{folder}/none"}  # `config` needs no engine
    text = run(tool("docker-compose"), *files, "config", "--format", "json", env=env, cwd=folder)
    return json.loads(text)["services"]


def test_there_are_no_default_passwords(folder):
    with pytest.raises(Refused, match="run make-env"):
        services(folder)


def test_passwords_are_private_and_made_once(folder):
    run(folder / "make-env")
    first = (folder / ".env").read_text()
    run(folder / "make-env")
    assert (folder / ".env").read_text() == first
    assert (folder / ".env").stat().st_mode & 0o077 == 0
    assert len(set(re.findall(r"=([0-9a-f]{40})\n", first))) == 5


def test_only_the_server_is_published_and_on_loopback(folder):
    run(folder / "make-env")
    published = [
        (name, port["host_ip"]) for name, s in services(folder).items() for port in s.get("ports", [])
    ]
    assert published == [("server", "127.0.0.1")]


def test_the_gpu_file_builds_and_runs_the_cuda_image(folder):
    run(folder / "make-env")
    found = services(folder, "-f", "compose.yaml", "-f", "compose.gpu.yaml")
    assert found["migrate"]["build"]["args"]["DEVICE"] == "cuda"
    for name in ("server", "learner"):
        assert found[name]["image"] == found["migrate"]["image"]
        assert found[name]["environment"]["EVERLEARN_DEVICE"] == "cuda"


def test_the_services_learn_a_domain_and_serve_it(folder, tmp_path):
    run(folder / "make-env")
    (folder / "settings.env").write_text("EVERLEARN_GENERATOR_BACKBONE=sclstm\nEVERLEARN_DEVICE=cpu\n")
    found = services(folder)
    with Machine(tmp_path) as machine:

        def start(name, command=None):
            service = found[name]
            entry = service.get("entrypoint") or ["everlearn"] * service["image"].startswith("everlearn")
            mounts = [volume["target"] for volume in service.get("volumes", [])]
            return machine.start(entry + (command or service["command"]), service["environment"], mounts)

        def is_healthy(name):
            port, path = re.search(r":(\d+)(/\w+)", found[name]["healthcheck"]["test"][-1]).groups()
            return machine.status(int(port), path) == 200

        machine.start_postgres(found["postgres"]["environment"])
        for name, port in {"postgres": 5432, "redis": 6379, "s3": 8333, "server": 8000}.items():
            machine.add_service(name, port, port)
        start("redis")
        running = {"s3": start("s3")}
        start("migrate").succeeds()
        running |= {name: start(name) for name in ("server", "learner")}
        running["s3"].wait_for(lambda: is_healthy("s3"), "s3 was healthy")
        running["server"].wait_for(lambda: is_healthy("server"), "the server was healthy")

        keys = found["server"]["environment"]
        client = {"EVERLEARN_URL": "http://server:8000", "EVERLEARN_KEY": keys["EVERLEARN_ADMIN_KEYS"]}
        machine.start(["everlearn", "learn", ROOT / "examples/data/hotels.jsonl"], client).succeeds(600)
        reply = machine.http.post(
            machine.url(8000, "/generate"),
            json={"act": "inform(area=north)"},
            headers={"Authorization": f"Bearer {keys['EVERLEARN_API_KEYS']}"},
        )
        assert reply.json()["version"] == 1
        start("server", ["doctor"]).succeeds()  # learning alone would go on without Redis
