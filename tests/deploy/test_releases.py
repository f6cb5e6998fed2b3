"""Installing, upgrading and rolling back, against a real API server."""

from importlib.metadata import version

import pytest

from tests.deploy.containers import environment, secrets_in
from tests.deploy.helm import CHART, EVERYTHING, EXTERNAL, container, of_kind, one, pods


def server_environment(objects):
    return environment(container(pods(objects)["server"]), secrets_in(objects))


def test_upgrade_and_rollback_keep_the_secrets_and_leave_the_stores_running(cluster):
    helm = cluster.namespace("upgrades")
    helm("install", "demo", CHART)
    first = cluster.objects(helm.namespace)
    helm("upgrade", "demo", CHART, values=EVERYTHING | {"image": {"tag": "next"}})
    second = cluster.objects(helm.namespace)
    helm("rollback", "demo", "1")
    third = cluster.objects(helm.namespace)

    steps, released = (first, second, third), f"everlearn:{version('everlearn')}"
    for name in ("server", "learner", "migrate"):
        images = [container(pods(objects)[name])["image"] for objects in steps]
        assert images == [released, "everlearn:next", released]
    assert len({one(objects, "Job")["metadata"]["uid"] for objects in steps}) == 3
    assert secrets_in(first) == secrets_in(second) == secrets_in(third)
    assert {store["metadata"]["generation"] for store in of_kind(third, "StatefulSet")} == {1}
    assert [len(of_kind(objects, "HorizontalPodAutoscaler")) for objects in steps] == [0, 1, 0]
    assert one(third, "Deployment", "server")["spec"]["replicas"] == 2


def test_a_reinstall_has_the_password_of_the_volume_that_was_left(cluster):
    helm, elsewhere = cluster.namespace("reinstalls"), cluster.namespace("elsewhere")
    helm("install", "demo", CHART)
    before = secrets_in(cluster.objects(helm.namespace))
    assert "immutable" not in one(cluster.objects(helm.namespace), "Secret")
    helm("uninstall", "demo")
    assert [found["kind"] for found in cluster.objects(helm.namespace)] == ["Secret"]
    helm("install", "demo", CHART)
    assert secrets_in(cluster.objects(helm.namespace)) == before

    elsewhere("install", "demo", CHART)
    (ours,), (theirs,) = before.values(), secrets_in(cluster.objects(elsewhere.namespace)).values()
    assert len({*ours.values(), *theirs.values()}) == 2 * len(ours)


def test_a_second_rendering_cannot_replace_the_passwords(cluster, helm):
    """Argo CD applies what `helm template` renders, at each sync."""
    namespace = cluster.namespace(helm.namespace).namespace
    first, second = (one(helm.render(), "Secret") for _ in range(2))
    applied = [
        cluster.api.patch(
            f"api/v1/namespaces/{namespace}/secrets/{secret['metadata']['name']}",
            json=secret,
            params={"fieldManager": "argocd-controller", "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
        )
        for secret in (first, second)
    ]
    assert [reply.status_code for reply in applied] == [201, 422]
    assert secrets_in(cluster.objects(namespace)) == secrets_in([first])


def test_a_release_moves_to_stores_of_your_own_and_back(cluster):
    helm = cluster.namespace("moves")
    helm("install", "demo", CHART)
    bundled = server_environment(cluster.objects(helm.namespace))
    helm("upgrade", "demo", CHART, values=EXTERNAL)
    moved = cluster.objects(helm.namespace)
    assert not of_kind(moved, "StatefulSet")
    assert server_environment(moved)["EVERLEARN_DATABASE_URL"] == EXTERNAL["database"]["url"]
    helm("rollback", "demo")
    assert server_environment(cluster.objects(helm.namespace)) == bundled


@pytest.mark.parametrize(
    ("name", "values", "arguments"),
    [("plain", {}, []), ("full", EVERYTHING, ["--values", CHART / "values-gpu.yaml"])],
    ids=["plain", "full"],
)
def test_every_pod_is_admitted_as_restricted(cluster, name, values, arguments):
    helm = cluster.namespace(name)
    release = "r" * 53  # the longest that Helm takes
    helm("install", release, CHART, *arguments, values=values)
    rendered = pods(helm.render(values, *arguments, release=release))
    assert len(rendered) == 7
    for role, pod in rendered.items():
        spec = pod["spec"]
        if role in ("postgres", "s3"):  # their StatefulSets' controller would add this
            spec["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})
        cluster.create(
            f"api/v1/namespaces/{name}/pods", {"metadata": {"name": role}, "spec": spec}, dryRun="All"
        )
