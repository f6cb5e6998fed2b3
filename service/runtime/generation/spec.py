"""Generation, as the service sees it."""

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Settings
from everlearn.core.wire.inference import Generation
from everlearn.generation.example import GenerationExample
from everlearn.generation.networks.recurrent import NETWORKS
from everlearn.generation.options import NO_VERIFIER
from everlearn.generation.pins import refusal
from everlearn.generation.template_index import TemplateIndex
from everlearn.nn.pretrained import Role
from service.runtime.base import Runtime
from service.runtime.generation.runtime import GenerateRequest, GenerationRuntime
from service.runtime.spec import Column, ServingSpec, Signature


def _check_pin(example: GenerationExample, runtime: Runtime | None, is_forced: bool) -> None:
    index = runtime.realizer.index if isinstance(runtime, GenerationRuntime) else TemplateIndex([], {}, None)
    if reason := refusal(example, index, is_forced):
        raise InvalidInput(f"this wording can't be served for its act: {reason}")


def _default_backbones(settings: Settings) -> dict[str, Role]:
    if settings.generator_backbone in NETWORKS:
        return {}
    verifier: dict[str, Role] = (
        {} if settings.verifier_backbone == NO_VERIFIER else {settings.verifier_backbone: "verifier"}
    )
    return {settings.generator_backbone: "writer", **verifier}


SPEC = ServingSpec(
    route="generate",
    description="Turns a dialog act into a sentence.",
    request=GenerateRequest,
    reply=Generation,
    load=GenerationRuntime,
    default_backbones=_default_backbones,
    check_taught=_check_pin,
    open_inference=Signature(
        inputs=("act",),
        parameters=("domain", "n", "seed", "timeout_ms"),
        outputs={
            "text": Column("BYTES", "text"),
            "source": Column("BYTES", "source"),
            "alternatives": Column("BYTES", "text", "alternatives"),
        },
    ),
)
