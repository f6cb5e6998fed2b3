"""Gives a container its command and environment, as a kubelet would."""

import base64
import re

from tests.deploy.helm import of_kind


def secrets_in(objects):
    return {
        secret["metadata"]["name"]: {
            key: base64.b64decode(text).decode() for key, text in secret["data"].items()
        }
        for secret in of_kind(objects, "Secret")
    }


def environment(container, secrets):
    found = {}
    for variable in container.get("env", []):
        assert variable["name"] not in found
        if "valueFrom" in variable:
            source = variable["valueFrom"]["secretKeyRef"]
            found[variable["name"]] = secrets[source["name"]][source["key"]]
        else:
            found[variable["name"]] = expand(variable["value"], found)
    return found


def expand(text, variables):
    """Stricter than a kubelet, which would leave a reference to a later variable as it is."""
    return re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)
