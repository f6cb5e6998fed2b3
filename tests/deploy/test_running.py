"""A bare `helm install`, with the pods that the API server holds run as local processes."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.containers import environment, expand, secrets_in
from tests.deploy.helm import CHART, MONITORED, component, container, of_kind, one, pods
from tests.deploy.machine import Machine
from tests.deploy.monitoring import queries
from tests.deploy.tools import ROOT, Refused, wait_for

ACT = {"act": "inform(name=Marigold House; area=north)"}
DRAIN_SECONDS = 2


class Release:
    def __init__(self, cluster, machine):
        self.cluster, self.machine, self.helm = cluster, machine, cluster.namespace("running")
        small = {"settings": {"GENERATOR_BACKBONE": "sclstm"}, "server": {"drainSeconds": DRAIN_SECONDS}}
        self.helm("install", "demo", CHART, values=MONITORED | small)
        self.objects = cluster.objects(self.helm.namespace)
        self.pods, self.secrets = pods(self.objects), secrets_in(self.objects)
        self.keys = self.secrets["demo-everlearn-generated"]

        machine.start_postgres(environment(container(self.pods["postgres"]), self.secrets))
        for service in of_kind(self.objects, "Service"):
            (port,) = service["spec"]["ports"]
            target = self._port(component(service), port["targetPort"])
            machine.add_service(service["metadata"]["name"], port["port"], target)
        self.processes = {name: self.start(self.pods[name]) for name in ("redis", "s3")}
        self.start(self.pods["migrate"]).succeeds()
        self.processes |= {name: self.start(self.pods[name]) for name in ("server", "learner")}
        self.wait_until_ready("s3")
        self.wait_until_ready("server")

    def start(self, pod):
        found = container(pod)
        env = environment(found, self.secrets)
        mounts = [mount["mountPath"] for mount in found.get("volumeMounts", [])]
        return self.machine.start([expand(part, env) for part in found["command"]], env, mounts)

    def probe(self, name, kind):
        request = container(self.pods[name])[f"{kind}Probe"]["httpGet"]
        return self.machine.status(self._port(name, request["port"]), request["path"])

    def wait_until_ready(self, name):
        self.processes[name].wait_for(lambda: self.probe(name, "readiness") == 200, f"{name} was ready")

    def call(self, key, method, path, **arguments):
        headers = {"Authorization": f"Bearer {key}"}
        return self.machine.http.request(method, self.machine.url(8000, path), headers=headers, **arguments)

    def helm_test(self):
        """Plays the kubelet for the pod that `helm test` makes and waits for."""

        def pending():
            made = of_kind(self.cluster.objects(self.helm.namespace), "Pod")
            return [pod for pod in made if pod["status"]["phase"] == "Pending"]

        with ThreadPoolExecutor() as pool:
            verdict = pool.submit(self.helm, "test", "demo")
            (pod,) = wait_for(pending, "the test's pod")
            self.last_test = self.start(pod)
            phase = "Failed" if self.last_test.child.wait(60) else "Succeeded"
            self.cluster.end_pod(self.helm.namespace, pod["metadata"]["name"], phase)
            return verdict.result()

    def _port(self, name, port):
        named = {each.get("name"): each["containerPort"] for each in container(self.pods[name])["ports"]}
        return named.get(port, port)


@pytest.fixture(scope="module")
def release(cluster, tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("pods")) as machine:
        yield Release(cluster, machine)


@pytest.fixture(scope="module")
def learned(release):
    key = release.keys["admin-keys"]
    rows = (ROOT / "examples/data/hotels.jsonl").read_bytes()
    task = release.call(
        key, "POST", "/tasks", data={"name": "hotels"}, files={"file": ("hotels.jsonl", rows)}
    )

    def ended():
        found = release.call(key, "GET", f"/tasks/{task.raise_for_status().json()['id']}").json()
        return found["status"] not in ("queued", "running") and found

    return release.processes["learner"].wait_for(ended, "the task ended")


def test_probes_need_no_key_and_all_else_does(release):
    assert [release.probe("server", kind) for kind in ("startup", "liveness", "readiness")] == [200] * 3
    assert release.call("wrong", "POST", "/generate", json=ACT).status_code == 401
    for name in ("api-keys", "monitor-key"):
        assert release.call(release.keys[name], "POST", "/generate", json=ACT).status_code == 200
        assert release.call(release.keys[name], "GET", "/tasks").status_code == 403


def test_the_bundled_s3_server_wants_its_keys(release):
    assert release.machine.status(8333, "/everlearn") == 403


def test_the_server_answers_from_what_the_learner_published(release, learned):
    assert learned["status"] == "published", learned
    reply = release.call(release.keys["api-keys"], "POST", "/generate", json=ACT).json()
    assert reply["version"] == 1
    assert "Marigold House" in reply["text"]


def test_the_service_monitor_gets_every_series_that_is_queried(release, learned):
    release.call(release.keys["api-keys"], "POST", "/generate", json=ACT | {"seed": 1}).raise_for_status()
    (endpoint,) = one(release.objects, "ServiceMonitor")["spec"]["endpoints"]
    key = endpoint["authorization"]["credentials"]
    text = (
        release.call(release.secrets[key["name"]][key["key"]], "GET", endpoint["path"])
        .raise_for_status()
        .text
    )
    families = text_string_to_metric_families(text)
    labels = {sample.name: set(sample.labels) for family in families for sample in family.samples} | {
        "up": set()
    }
    for query in queries(release.objects):
        names = re.findall(r"(\w+)\{", query)
        assert set(names) <= labels.keys(), query
        used = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))) + re.findall(
            r'(\w+)[=!]~?"', query
        )
        assert set(used) <= {"namespace", "job"}.union(*(labels[name] for name in names)), query


def test_helm_test_passes_and_then_fails_without_redis(release):
    assert re.search(r"Phase:\s+Succeeded", release.helm_test())
    assert "north" in release.last_test.output
    release.processes["redis"].child.kill()
    try:
        with pytest.raises(Refused, match="demo-everlearn-test"):
            release.helm_test()
        assert "FAIL redis" in release.last_test.output
    finally:
        release.processes["redis"] = release.start(release.pods["redis"])


def test_replaced_pods_end_cleanly_and_the_new_server_has_the_live_version(release, learned):
    old = [release.processes[name] for name in ("server", "learner")]
    told = time.monotonic()
    for process in old:
        process.child.terminate()
    wait_for(lambda: release.probe("server", "readiness") == 503, "the drain", DRAIN_SECONDS)
    assert release.probe("server", "liveness") == 200
    assert release.call(release.keys["api-keys"], "POST", "/generate", json=ACT).status_code == 200
    for process in old:
        process.succeeds(release.pods["server"]["spec"]["terminationGracePeriodSeconds"])
    assert time.monotonic() - told >= DRAIN_SECONDS

    release.processes |= {name: release.start(release.pods[name]) for name in ("server", "learner")}
    release.wait_until_ready("server")
    assert release.call(release.keys["api-keys"], "POST", "/generate", json=ACT).json()["version"] == 1
