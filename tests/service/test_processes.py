"""The real command, as real processes, which get killed."""

import itertools
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from service.local_server import EVERLEARN, LocalServer
from tests.harness import BARELY, eventually, sample

SHORT_LEASE = {"EVERLEARN_LEASE_SECONDS": "2"}
LONG_ENOUGH_TO_KILL = {"backbone": "sclstm", "epochs": 25, "patience": 25}


def learner_id(server, nth=1):
    return int(server.wait_for_log(r"learner as process (\d+)", nth)[nth - 1])


def has_ended(process_id):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True
    ).stdout
    return state.strip()[:1] in ("", "Z")


def start_training(server):
    task = server.post(
        "/tasks", {"name": "hotels", "examples": sample("hotels", 50), "options": LONG_ENOUGH_TO_KILL}
    )
    eventually(lambda: server.http.get(f"/tasks/{task['id']}").json()["progress"]["epoch"])
    return task


def versions(server):
    return [version["version"] for version in server.http.get("/models/generator/versions").json()["items"]]


def test_a_killed_server_takes_its_learner_along_and_the_task_is_finished_once_after_a_restart(tmp_path):
    with LocalServer(tmp_path) as server:
        task, learner = start_training(server), learner_id(server)
        server.process.kill()
        eventually(lambda: has_ended(learner))
        assert "published" not in server.log.read_text()
    with LocalServer(tmp_path) as server:
        assert (server.wait(task)["status"], versions(server)) == ("published", [1])
        learner = learner_id(server)
    assert (server.process.returncode, has_ended(learner)) == (0, True)


def test_a_killed_learner_is_replaced_and_its_task_finished_once(tmp_path):
    with LocalServer(tmp_path, settings=SHORT_LEASE) as server:
        task = start_training(server)
        os.kill(learner_id(server), signal.SIGKILL)
        lines = server.http.get(f"/tasks/{task['id']}/events").text.split("\n")
        events = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
        assert (events[-1]["status"], versions(server)) == ("published", [1])
        assert len({event["progress"]["loss"] for event in events}) > 2
        assert server.log.read_text().count("task 1: started") == 2


def test_no_request_fails_or_mixes_versions_through_swaps_by_a_separate_learner(tmp_path):
    done = threading.Event()

    def traffic(server):
        seen = []
        for row in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(sample("hotels"))):
            replies = server.post("/generate", [{"act": row["act"]}, {"act": "bye"}] * 4)
            [version] = {reply["version"] for reply in replies}
            seen.append(version)
            done.wait(0.01)
        return seen

    with (
        LocalServer(tmp_path, ["--no-learner"]) as server,
        subprocess.Popen([EVERLEARN, "learner", "--data-dir", tmp_path]) as learner,
        ThreadPoolExecutor(2) as pool,
    ):
        clients = [pool.submit(traffic, server) for _ in range(2)]
        try:
            for number in range(1, 5):
                server.learn(
                    f"hotels {number}", sample("hotels", 10), options=BARELY | {"backbone": "sclstm"}
                )
                assert server.post("/generate", {"act": "bye"})["version"] == number
        finally:
            done.set()
            learner.terminate()
        for client in clients:
            assert client.result() == sorted(client.result())
            assert len(set(client.result())) > 2
