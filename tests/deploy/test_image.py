"""What can be known of the image without building it."""

import tomllib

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


def test_the_chart_asks_for_this_releases_image():
    version = PROJECT["project"]["version"]
    assert f"appVersion: {version}\n" in (DEPLOY / "chart/Chart.yaml").read_text()
    assert f"tag: {version}-cuda\n" in (DEPLOY / "chart/values-gpu.yaml").read_text()
