"""Reads the dashboard and the queries out of the chart's objects."""

import json

from tests.deploy.helm import one


def dashboard(objects):
    (text,) = one(objects, "ConfigMap")["data"].values()
    return json.loads(text)


def queries(objects):
    rules = [rule for group in one(objects, "PrometheusRule")["spec"]["groups"] for rule in group["rules"]]
    targets = [target for panel in dashboard(objects)["panels"] for target in panel["targets"]]
    return [each["expr"].replace("$__rate_interval", "5m") for each in rules + targets]
