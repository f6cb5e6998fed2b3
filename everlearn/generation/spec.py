"""Generation, as the shared code sees it."""

from everlearn.acts.corpora import DIALOGUES
from everlearn.core.errors import excerpt
from everlearn.core.spec import TEXT_ALIASES, KindSpec
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions

_ACT_ALIASES = ("mr", "da", "acts", "dialog_act", "dialogue_act", "meaning_representation")


def _described(example: GenerationExample) -> str:
    items = "; ".join(
        f"{item.slot}={item.value}" if item.value else item.slot or item.intent for item in example.act
    )
    return f"{excerpt(items, 150)}, worded as {excerpt(example.text, 150)}"


SPEC = KindSpec(
    default_model="generator",
    example=GenerationExample,
    options=GenerationOptions,
    fields={"act": _ACT_ALIASES, "text": TEXT_ALIASES},
    markers=("act",),
    precedence=1,
    json_fields=("act",),
    corpora=DIALOGUES,
    domains_of=GenerationExample.domains,
    describe=_described,
)
