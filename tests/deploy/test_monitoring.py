"""The alert rules and the dashboard, through promtool."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.deploy.helm import MONITORED, one
from tests.deploy.monitoring import dashboard, queries
from tests.deploy.tools import run, tool

CASES = Path(__file__).with_name("alert_cases.yaml")


@pytest.fixture(scope="module")
def objects(helm):
    return helm.render(MONITORED)


def test_each_alert_fires_when_it_should_and_not_otherwise(objects, tmp_path):
    rules = one(objects, "PrometheusRule")["spec"]
    (tmp_path / "rules.yaml").write_text(json.dumps(rules))
    shutil.copy(CASES, tmp_path)
    assert "SUCCESS" in run(tool("promtool"), "test", "rules", CASES.name, cwd=tmp_path)

    checks = [
        check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]
    ]
    alerts = [rule["alert"] for group in rules["groups"] for rule in group["rules"]]
    covered = {(check["alertname"], "exp_alerts" in check) for check in checks}
    assert covered == {(alert, fires) for alert in alerts for fires in (True, False)}


def test_every_query_parses_and_keeps_to_its_release(objects, tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries(objects))]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    assert f"{len(rules)} rules found" in run(tool("promtool"), "check", "rules", tmp_path / "rules.yaml")
    for query in queries(objects):
        assert query.count('{namespace="talk", job="demo-everlearn"') == query.count("{") > 0


def test_panels_and_their_queries_stay_apart(objects):
    panels = dashboard(objects)["panels"]
    assert len({(panel["gridPos"]["x"], panel["gridPos"]["y"]) for panel in panels}) == len(panels) > 0
    for panel in panels:
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])
