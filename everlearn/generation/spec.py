"""Generation, as the shared code sees it."""

from everlearn.acts.corpora import DIALOGUES
from everlearn.core.spec import TEXT_ALIASES, KindSpec
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions

_ACT_ALIASES = ("mr", "da", "acts", "dialog_act", "dialogue_act", "meaning_representation")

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
)
