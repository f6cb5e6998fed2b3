"""Generation, as the service sees it."""

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import NO_VERIFIER, Settings
from everlearn.core.wire.inference import Generation
from everlearn.generation.example import GenerationExample
from everlearn.generation.networks.recurrent import NETWORKS
from everlearn.generation.pins import Pin, refusal
from everlearn.generation.template_index import TemplateIndex
from everlearn.nn.pretrained import Role
from service.runtime.base import Runtime
from service.runtime.generation.runtime import GenerateRequest, GenerationRuntime
from service.runtime.spec import AgentText, Column, Counted, ServingSpec, Signature


def _check_pin(example: GenerationExample, runtime: Runtime | None, is_forced: bool) -> None:
    """Refuses a wording that fails the verifier, unless it is forced or the model has served it already."""
    live = runtime if isinstance(runtime, GenerationRuntime) else None
    index = live.realizer.index if live else TemplateIndex([], {}, None)
    reason = refusal(example, index, is_forced)
    if not reason:
        return
    can_force = not refusal(example, index, is_forced=True)
    row = Pin(example, index).row
    if not (can_force and live and live.has_served(row.shape, row.template)):
        raise InvalidInput(f"this wording can't be served for its act: {reason}", can_force=can_force)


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
    agent_text=AgentText(
        tool="Words a dialog act as a sentence in the team's own style, with each value exactly as given. "
        "Write `act` as in `inform(name=Alder Inn; price=£92.50) request(day)`. "
        "Say the reply's `text` unchanged.",
        example='{"act": "inform(price=£5)", "text": "It costs £5."}',
    ),
    traffic_of=lambda reply: Counted("plain") if reply.source == "plain" else Counted(),
    open_inference=Signature(
        inputs=("act",),
        parameters=("domain", "n", "seed", "sources", "timeout_ms"),
        lists=("sources",),
        outputs={
            "text": Column("BYTES", "text"),
            "source": Column("BYTES", "source"),
            "alternatives": Column("BYTES", "text", "alternatives"),
        },
    ),
)
