"""What the chart renders."""

import json

import pytest

from everlearn.core.settings import Settings
from tests.deploy.containers import environment, secrets_in
from tests.deploy.helm import CHART, EVERYTHING, EXTERNAL, MONITORED, component, container, of_kind, one, pods
from tests.deploy.tools import Refused

GPU = ("--values", CHART / "values-gpu.yaml")


def variables(objects, name):
    return environment(container(pods(objects)[name]), secrets_in(objects))


def selects(selector, pod):
    return selector.items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize("values", [{}, EXTERNAL, EVERYTHING])
def test_the_chart_passes_lint(helm, values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


@pytest.mark.parametrize("values", [{}, EXTERNAL])
def test_every_variable_is_a_setting_that_the_server_accepts(helm, values, monkeypatch):
    given = variables(helm.render(values, *GPU), "server")
    ours = {name: value for name, value in given.items() if name.startswith("EVERLEARN_")}
    for name, value in ours.items():
        monkeypatch.setenv(name, value)
    assert Settings().model_fields_set == {name.removeprefix("EVERLEARN_").lower() for name in ours}


def test_the_chart_knows_every_setting():
    listed = (CHART / "files/settings.txt").read_text().split()
    assert set(listed) == {name.upper() for name in Settings.model_fields}, "edit the chart's settings.txt"


def test_settings_keep_their_form(helm):
    settings = {"MAX_UPLOAD_BYTES": 536870912, "GATE_MARGIN": 0.05, "STAGE_VERSIONS": False}
    given = variables(helm.render({"settings": settings | {"ALLOWED_BACKBONES": ["a/b", "c/d"]}}), "learner")
    assert [given[f"EVERLEARN_{name}"] for name in settings] == ["536870912", "0.05", "false"]
    assert given["EVERLEARN_ALLOWED_BACKBONES"] == "a/b,c/d"


def test_a_config_map_is_mounted_under_its_name(helm):
    pod = pods(helm.render({"configMaps": ["bot"]}))["server"]
    [volume] = [one["name"] for one in pod["spec"]["volumes"] if one.get("configMap") == {"name": "bot"}]
    assert {"name": volume, "mountPath": "/etc/everlearn/bot", "readOnly": True} in container(pod)[
        "volumeMounts"
    ]


def test_no_pod_gets_service_links(helm):
    """A Service called everlearn-redis would set EVERLEARN_REDIS_PORT and more."""
    assert {pod["spec"]["enableServiceLinks"] for pod in pods(helm.render()).values()} == {False}


def test_stores_of_your_own_replace_the_bundled_ones(helm):
    objects = helm.render(EXTERNAL)
    assert pods(objects).keys() == {"server", "learner", "migrate", "test"}
    given = variables(objects, "server")
    assert given["EVERLEARN_DATABASE_URL"] == EXTERNAL["database"]["url"]
    assert given["EVERLEARN_REDIS_URL"] == EXTERNAL["redis"]["url"]
    assert given["EVERLEARN_S3_SECRET_ACCESS_KEY"] == "s3-secret"
    assert given["EVERLEARN_API_KEYS"].startswith("first-client-secret,second-client-secret,")
    assert given["EVERLEARN_ADMIN_KEYS"] == "operator-admin-secret"


def test_given_secrets_are_only_in_secrets(helm):
    others = json.dumps([found for found in helm.render(EXTERNAL) if found["kind"] != "Secret"])
    for secret in ("sql-secret", "redis-secret", '"s3-secret"', "client-secret", "admin-secret"):
        assert secret not in others


def test_only_servers_hold_the_admin_keys(helm):
    objects = helm.render()
    assert [name for name in pods(objects) if "EVERLEARN_ADMIN_KEYS" in variables(objects, name)] == [
        "server"
    ]


def test_with_a_secret_of_your_own_nothing_is_generated(helm):
    values = MONITORED | {part: {"existingSecret": "mine"} for part in ("auth", "database", "redis")}
    values["artifacts"] = {"url": "s3://weights", "existingSecret": "mine"}
    objects = helm.render(values)
    assert objects == helm.render(values)
    assert not of_kind(objects, "Secret")
    keys = ["api-keys", "admin-keys", "monitor-key", "database-url", "redis-url"]
    mine = {key: f"<{key}>" for key in [*keys, "s3-access-key-id", "s3-secret-access-key"]}
    assert set(mine.values()) <= set(environment(container(pods(objects)["server"]), {"mine": mine}).values())
    (endpoint,) = one(objects, "ServiceMonitor")["spec"]["endpoints"]
    assert endpoint["authorization"]["credentials"] == {"name": "mine", "key": "monitor-key"}


def test_the_bundled_stores_can_take_passwords_of_your_own(helm):
    values = {part: {"existingSecret": "mine"} for part in ("auth", "passwords")}
    objects = helm.render(values)
    assert objects == helm.render(values)
    mine = {"mine": {key: key.upper() for key in secrets_in(helm.render())["demo-everlearn-generated"]}}
    given = {name: environment(container(pod), mine) for name, pod in pods(objects).items()}
    assert f":{given['postgres']['POSTGRES_PASSWORD']}@" in given["server"]["EVERLEARN_DATABASE_URL"]


@pytest.mark.parametrize(
    ("values", "arguments"), [({"openShift": True}, []), ({}, ["--api-versions", "security.openshift.io/v1"])]
)
def test_openshift_chooses_the_user_and_its_dns_can_be_reached(helm, values, arguments):
    objects = helm.render(EVERYTHING | values, *arguments)
    for pod in pods(objects).values():
        context = pod["spec"]["securityContext"]
        assert context["runAsNonRoot"] and not {"runAsUser", "runAsGroup", "fsGroup"} & context.keys()
    rules = one(objects, "NetworkPolicy", "default")["spec"]["egress"]
    assert any({"port": 5353, "protocol": "UDP"} in rule.get("ports", []) for rule in rules)


def test_postgresql_has_room_for_parallel_queries(helm):
    pod = pods(helm.render())["postgres"]
    [name] = [mount["name"] for mount in container(pod)["volumeMounts"] if mount["mountPath"] == "/dev/shm"]
    assert {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}} in pod["spec"]["volumes"]


def test_s3_without_keys_is_left_to_the_pods_identity(helm):
    given = variables(helm.render({"artifacts": {"url": "s3://weights"}}), "learner")
    assert [name for name in given if "_S3_" in name] == ["EVERLEARN_S3_REGION"]


def test_a_changed_key_replaces_the_servers(helm):
    def server(key):
        return pods(helm.render({"auth": {"apiKeys": [key]}}))["server"]

    assert server("old") == server("old") != server("new")


def test_a_changed_migration_is_a_new_job_even_at_the_same_revision(helm):
    names = {one(helm.render({"image": {"tag": tag}}), "Job")["metadata"]["name"] for tag in ("a", "b")}
    assert len(names) == 2


def test_each_selector_finds_its_own_pods_alone(helm):
    objects = helm.render(EVERYTHING)
    everyone = [*pods(objects).values(), *pods(helm.render(release="other")).values()]
    for found in of_kind(objects, "Service", "Deployment", "StatefulSet", "PodDisruptionBudget"):
        selector = found["spec"]["selector"].get("matchLabels", found["spec"]["selector"])
        assert [component(pod) for pod in everyone if selects(selector, pod)] == [component(found)]
    service = one(objects, "Service", "server")
    monitored = one(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"]
    assert [found for found in of_kind(objects, "Service") if selects(monitored, found)] == [service]
    (path,) = one(objects, "Ingress")["spec"]["rules"][0]["http"]["paths"]
    assert path["backend"]["service"]["name"] == service["metadata"]["name"]


def test_only_the_servers_port_is_open_to_other_pods(helm):
    objects = helm.render()

    def reachable(source):
        return {
            (name, port["port"])
            for name, pod in pods(objects).items()
            for policy in of_kind(objects, "NetworkPolicy")
            if selects(policy["spec"]["podSelector"]["matchLabels"], pod)
            for rule in policy["spec"].get("ingress", [])
            if "from" not in rule
            or any(selects(p["podSelector"]["matchLabels"], source) for p in rule["from"])
            for port in rule["ports"]
        }

    closed = one(objects, "NetworkPolicy", "default")["spec"]["podSelector"]["matchLabels"]
    assert all(selects(closed, pod) for pod in pods(objects).values())
    assert reachable(pods(helm.render(release="other"))["server"]) == {("server", 8000)}
    for name in ("server", "learner", "migrate", "test"):
        assert reachable(pods(objects)[name]) == {
            ("server", 8000),
            ("postgres", 5432),
            ("redis", 6379),
            ("s3", 8333),
        }


def test_the_autoscaler_owns_the_number_of_servers(helm):
    objects = helm.render(EVERYTHING)
    server = one(objects, "Deployment", "server")
    assert "replicas" not in server["spec"]
    target = one(objects, "HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]
    assert target["name"] == server["metadata"]["name"]


def test_a_server_is_not_killed_before_it_has_drained(helm):
    objects = helm.render({"server": {"drainSeconds": 60}})
    assert variables(objects, "server")["EVERLEARN_DRAIN_SECONDS"] == "60"
    assert pods(objects)["server"]["spec"]["terminationGracePeriodSeconds"] > 60 + 10


def test_only_servers_and_learners_take_a_gpu(helm):
    objects = helm.render({}, *GPU)
    for name in ("server", "learner", "migrate", "test"):
        gpus = container(pods(objects)[name])["resources"]["limits"].get("nvidia.com/gpu")
        expected = (1, "cuda") if name in ("server", "learner") else (None, "cpu")
        assert (gpus, variables(objects, name)["EVERLEARN_DEVICE"]) == expected


@pytest.mark.parametrize(
    ("cache", "source"),
    [
        ({"type": "pod"}, {"emptyDir": {}}),
        ({"type": "shared"}, {"persistentVolumeClaim": {"claimName": "demo-everlearn-models"}}),
        ({"type": "shared", "existingClaim": "mine"}, {"persistentVolumeClaim": {"claimName": "mine"}}),
    ],
)
def test_the_model_cache_is_filled_where_it_is_read(helm, cache, source):
    objects = helm.render({"modelCache": cache | {"prefetch": True}})
    spec = pods(objects)["learner"]["spec"]
    assert {"name": "models"} | source in spec["volumes"]
    for each in (*spec["initContainers"], *spec["containers"]):
        home = environment(each, secrets_in(objects))["HF_HOME"]
        assert {"name": "models", "mountPath": home} in each["volumeMounts"]
    made = [claim["metadata"]["name"] for claim in of_kind(objects, "PersistentVolumeClaim")]
    assert made == (["demo-everlearn-models"] if cache == {"type": "shared"} else [])


def test_models_in_the_image_are_not_hidden_by_a_volume(helm):
    objects = helm.render({"modelCache": {"type": "image"}})
    given, mounts = variables(objects, "server"), container(pods(objects)["server"])["volumeMounts"]
    assert given["HF_HOME"] not in [mount["mountPath"] for mount in mounts]
    assert given["HF_HUB_OFFLINE"] == "1"


def test_long_release_names_stay_apart(helm):
    first, second = ({o["metadata"]["name"] for o in helm.render(release="r" * 52 + end)} for end in "ab")
    assert not first & second
    assert max(map(len, first)) <= 63


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"server": {"replica": 3}}, "replica"),
        ({"learner": {"device": "gpu"}}, "device"),
        ({"database": {"url": "sqlite:///everlearn.db"}}, "database/url"),
        ({"database": {"url": "postgresql://sql/app", "existingSecret": "mine"}}, "not both"),
        ({"auth": {"apiKeys": ["a,b"]}}, "apiKeys"),
        ({"auth": {"apiKeys": ["a"], "existingSecret": "mine"}}, "not both"),
        ({"artifacts": {"url": "/weights"}}, "artifacts/url"),
        ({"artifacts": {"endpointUrl": "http://s3.example"}}, "artifacts.url is needed"),
        ({"artifacts": {"url": "s3://weights", "accessKeyId": "id"}}, "go together"),
        ({"artifacts": EXTERNAL["artifacts"] | {"existingSecret": "mine"}}, "not both"),
        ({"settings": {"ADMIN_KEYS": "in-the-clear"}}, "ADMIN_KEYS"),
        ({"settings": {"EVERLEARN_GATE_MARGIN": 0.1}}, "EVERLEARN_GATE_MARGIN"),
        ({"settings": {"KEEP_VERSION": 10}}, "settings.KEEP_VERSION is no setting"),
        ({"modelCache": {"existingClaim": "mine"}}, "type=shared"),
        ({"autoscaling": {"minReplicas": 9}}, "above"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
    ],
)
def test_mistaken_values_are_refused_by_name(helm, values, named):
    with pytest.raises(Refused, match=named):
        helm.render(values)
