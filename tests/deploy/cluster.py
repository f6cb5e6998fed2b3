"""A real kube-apiserver and etcd on loopback. With no controllers and no nodes, it starts no pods."""

import json
import secrets
import ssl
from contextlib import contextmanager, suppress

import httpx

from benchmarks.services import free_port
from tests.deploy.helm import Helm
from tests.deploy.tools import Process, run, tool, wait_for

_KINDS = {
    "api/v1": ["Secret", "Service", "Pod", "ConfigMap", "PersistentVolumeClaim"],
    "apis/apps/v1": ["Deployment", "StatefulSet"],
    "apis/batch/v1": ["Job"],
    "apis/autoscaling/v2": ["HorizontalPodAutoscaler"],
    "apis/monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
}


class Cluster:
    def __init__(self, api, folder):
        self.api, self._folder = api, folder

    def create(self, path, body, **params):
        reply = self.api.post(path, json=body, params={"fieldValidation": "Strict"} | params)
        assert reply.status_code == 201, reply.text

    def namespace(self, name):
        """Makes one that admits only restricted pods, and gives a Helm that works in it."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create("api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        self.create(f"api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return Helm(self._folder, self._folder / "kubeconfig", name)

    def objects(self, namespace):
        """Those of the chart, as the API server holds them."""
        ours = {"labelSelector": "app.kubernetes.io/name=everlearn"}
        return [
            found | {"kind": kind}
            for group, kinds in _KINDS.items()
            for kind in kinds
            for found in self.api.get(f"{group}/namespaces/{namespace}/{kind.lower()}s", params=ours)
            .raise_for_status()
            .json()["items"]
        ]

    def end_pod(self, namespace, name, phase):
        self.api.patch(
            f"api/v1/namespaces/{namespace}/pods/{name}/status",
            json={"status": {"phase": phase}},
            headers={"Content-Type": "application/merge-patch+json"},
        ).raise_for_status()

    def define_monitoring_kind(self, kind):
        """Stands in for the Prometheus Operator's definition, with no schema."""
        group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        body = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.create("apis/apiextensions.k8s.io/v1/customresourcedefinitions", body)
        wait_for(lambda: self.api.get(f"apis/{group}/v1/{plural}").is_success, kind)


@contextmanager
def running_cluster(folder):
    token, port = secrets.token_hex(), free_port()
    storage, address = f"http://127.0.0.1:{free_port()}", f"https://127.0.0.1:{port}"
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    etcd = [
        tool("etcd"),
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={storage}",
        f"--advertise-client-urls={storage}",
        f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
    ]
    server = [
        tool("kube-apiserver"),
        f"--etcd-servers={storage}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # it would refuse a loopback address
        f"--secure-port={port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={address}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.96.0.0/24",
        # With no controller to lift its finalizers, a deleted claim would never go.
        "--disable-admission-plugins=StorageObjectInUseProtection",
    ]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    run(tool("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files)
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    _write_kubeconfig(folder / "kubeconfig", address, certificate, token)
    trust, headers = ssl.create_default_context(cafile=certificate), {"Authorization": f"Bearer {token}"}

    def ready():
        with suppress(httpx.TransportError):
            return api.get("readyz").is_success

    with (
        Process(etcd, folder / "etcd.log"),
        Process(server, folder / "apiserver.log") as process,
        httpx.Client(base_url=address, verify=trust, headers=headers, trust_env=False, timeout=30) as api,
    ):
        process.wait_for(ready, "the API server was ready")
        cluster = Cluster(api, folder)
        for kind in _KINDS["apis/monitoring.coreos.com/v1"]:
            cluster.define_monitoring_kind(kind)
        yield cluster


def _write_kubeconfig(path, address, certificate, token):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [
            {"name": "test", "cluster": {"server": address, "certificate-authority": str(certificate)}}
        ],
        "users": [{"name": "test", "user": {"token": token}}],
    }
    path.touch(0o600)
    path.write_text(json.dumps(config))
