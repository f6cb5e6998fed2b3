"""Runs Helm on the chart, and looks through what it renders."""

import json
import os

import yaml

from tests.deploy.tools import DEPLOY, run, tool

CHART = DEPLOY / "chart"

EXTERNAL = {
    "database": {"url": "postgresql://app:sql-secret@sql.example:5432/app"},
    "redis": {"url": "redis://:redis-secret@redis.example:6379/0"},
    "artifacts": {
        "url": "s3://weights/everlearn",
        "endpointUrl": "http://s3.example:9000",
        "accessKeyId": "s3-id",
        "secretAccessKey": "s3-secret",
    },
    "auth": {
        "apiKeys": ["first-client-secret", "second-client-secret"],
        "adminKeys": ["operator-admin-secret"],
    },
}
MONITORED = {"monitoring": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}}
EVERYTHING = MONITORED | {
    "image": {"pullSecrets": ["pull"]},
    "autoscaling": {"enabled": True},
    "ingress": {"enabled": True, "host": "talk.example", "className": "web", "tlsSecret": "tls"},
    "modelCache": {"type": "shared", "prefetch": True, "storage": {"className": "shared"}},
    "networkPolicy": {
        "from": [{"namespaceSelector": {"matchLabels": {"team": "dialog"}}}],
        "egress": [{"ports": [{"port": 443}]}],
    },
    "extraEnv": [{"name": "TZ", "value": "UTC"}],
}


class Helm:
    def __init__(self, home, kubeconfig=os.devnull, namespace="talk"):
        self.program, self.namespace = tool("helm"), namespace
        self.env = {"HOME": str(home), "KUBECONFIG": str(kubeconfig), "HELM_NAMESPACE": namespace}

    def __call__(self, *arguments, values=None):
        given = [] if values is None else ["--values", "-"]
        return run(self.program, *arguments, *given, env=self.env, input=json.dumps(values))

    def render(self, values=None, *arguments, release="demo"):
        text = self("template", release, CHART, *arguments, values=values)
        return [found for found in yaml.safe_load_all(text) if found]


def of_kind(objects, *kinds):
    return [found for found in objects if found["kind"] in kinds]


def component(found):
    return found["metadata"]["labels"]["app.kubernetes.io/component"]


def one(objects, kind, name=None):
    (found,) = [found for found in of_kind(objects, kind) if name in (None, component(found))]
    return found


def pods(objects):
    """Each pod or pod template, by its component."""
    templates = [found["spec"]["template"] for found in of_kind(objects, "Deployment", "StatefulSet", "Job")]
    return {component(pod): pod for pod in templates + of_kind(objects, "Pod")}


def container(pod):
    (found,) = pod["spec"]["containers"]
    return found
