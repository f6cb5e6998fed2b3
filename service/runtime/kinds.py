"""The kinds of model that are served. The service's shared code reaches them only through this table."""

from service.runtime.classification import spec as classification
from service.runtime.generation import spec as generation
from service.runtime.qa import spec as qa

SERVING = {spec.request.kind: spec for spec in (generation.SPEC, classification.SPEC, qa.SPEC)}
