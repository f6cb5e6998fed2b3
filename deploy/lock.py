"""Prints requirements.lock: this environment's version of each package that the image needs."""

from importlib.metadata import requires, version

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

IMAGE = "everlearn[fleet,otel]"
_PLATFORM = {"python_version": "3.11", "sys_platform": "linux", "platform_system": "Linux"}
# Each build of torch pins its own.
_ACCELERATORS = ("nvidia-", "cuda-", "triton")


def requirements() -> list[Requirement]:
    found = [Requirement(IMAGE)]
    for wanted in found:
        for needed in map(Requirement, requires(wanted.name) or ()):
            contexts = (_PLATFORM | {"extra": extra} for extra in ("", *wanted.extras))
            applies = needed.marker is None or any(map(needed.marker.evaluate, contexts))
            if applies and needed not in found and not needed.name.startswith(_ACCELERATORS):
                found.append(needed)
    return [one for one in found if one.name != "everlearn"]


if __name__ == "__main__":
    print("# What the image installs, and the tests run on. `make lock` upgrades it.")
    for name in sorted({canonicalize_name(one.name) for one in requirements()}):
        print(f"{name}=={Version(version(name)).public}")
