"""What can be known of the image without building it."""

import tomllib

from packaging.utils import canonicalize_name

from deploy import lock
from tests.deploy.tools import DEPLOY, ROOT, run, tool

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_the_dockerfile_passes_hadolint():
    assert run(tool("hadolint"), "--failure-threshold", "style", DEPLOY / "Dockerfile") == ""


def test_the_build_sees_what_the_wheel_needs_and_no_more():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {
        "pyproject.toml",
        "LICENSE",
        "deploy/requirements.lock",
        PROJECT["project"]["readme"],
        *wheel["packages"],
        *wheel["force-include"],
    }
    assert "*" in lines
    assert {line[1:] for line in lines if line.startswith("!")} == needed


def test_the_image_installs_extras_that_exist():
    """pip only warns of one that doesn't."""
    extras = (DEPLOY / "Dockerfile").read_text().partition('"/source[')[2].partition("]")[0]
    assert set(extras.split(",")) <= PROJECT["project"]["optional-dependencies"].keys()


def test_the_lock_pins_all_that_the_image_needs_within_its_bounds():
    pins = dict(line.split("==") for line in (DEPLOY / "requirements.lock").read_text().splitlines()[1:])
    needed = lock.requirements()
    assert {canonicalize_name(one.name) for one in needed} <= pins.keys()
    assert [one for one in needed if pins[canonicalize_name(one.name)] not in one.specifier] == []
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert f"torch=={pins['torch']}" in dockerfile
    assert lock.IMAGE.replace("everlearn", "/source") in dockerfile


def test_the_chart_asks_for_this_releases_image():
    version = PROJECT["project"]["version"]
    assert f"appVersion: {version}\n" in (DEPLOY / "chart/Chart.yaml").read_text()
    assert f"tag: {version}-cuda\n" in (DEPLOY / "chart/values-gpu.yaml").read_text()
