"""One task of ARPER: Algorithm 2 of Mi et al. (2020)."""

from collections.abc import Iterator
from dataclasses import asdict

import torch

from everlearn.errors import InvalidInput
from everlearn.examples import GenerationExample
from everlearn.generation.templates import Aligned
from everlearn.models.device import one_thread
from everlearn.models.generation.generator import Generator
from everlearn.options import GenerationOptions
from everlearn.reports import Progress
from learner.budget import share_budget
from learner.generation.ewc import Consolidation, adaptive_weight, diagonal_fisher
from learner.generation.exemplars import prioritize
from learner.generation.fitting import fit, row_losses
from learner.generation.material import Material
from learner.generation.scoring import scorer
from learner.lesson import Lesson, Outcome
from memory_store.records import Exemplar

GenerationLesson = Lesson[GenerationExample, GenerationOptions]

_MIN_EXEMPLARS = 10  # of each domain, however small it is beside the others
_VALIDATION_EXEMPLARS = 100


@one_thread()
def learn(lesson: GenerationLesson) -> Outcome[GenerationExample]:
    options = lesson.options
    domains = [Material.of(domain) for domain in lesson.domains]
    new = [row for domain in domains for row in domain.new.values()]
    notes = [note for domain in domains for note in domain.notes()]
    if not new:
        raise InvalidInput("; ".join(["no row is left to train on", *notes[:4]]))
    rehearsed = domains if options.method == "arper" else []
    exemplars = [row for domain in rehearsed for id, row in domain.remembered.items() if id not in domain.new]

    if lesson.parent is None:
        generator, consolidation = Generator.untrained(new, lesson.device), None
    else:
        generator = Generator.load(lesson.parent, lesson.device)
        consolidation = _grow_and_consolidate(generator, new, exemplars, lesson)
    validation = [row for domain in domains if domain.new for row in domain.held_out or domain.new.values()]
    validation += _validation_exemplars(generator, [d for d in rehearsed if not d.new], options)
    rows = generator.encode(new + exemplars)
    fitted = fit(generator, rows, generator.encode(validation), consolidation, options, lesson.tell)

    lesson.tell(Progress(stage="choosing exemplars", fraction=1.0))
    files = generator.save()
    return Outcome(
        files=files,
        exemplars=list(_next_exemplars(generator, domains, options)),
        before=scorer(lesson.parent, lesson.device) if lesson.parent else None,
        after=scorer(files, lesson.device),
        training={
            "method": options.method,
            "rows": len(new),
            "replayed": len(exemplars),
            "ewc_weight": consolidation.weight if consolidation else 0.0,
            **asdict(fitted),
        },
        notes=notes,
    )


def _grow_and_consolidate(
    generator: Generator, new: list[Aligned], exemplars: list[Aligned], lesson: GenerationLesson
) -> Consolidation | None:
    """Makes room for the new rows' words and features, and anchors the weights that the exemplars need."""
    old, old_words = list(generator.network.parameters()), len(generator.lexicon.words)

    def example_losses() -> Iterator[torch.Tensor]:
        for row in generator.encode(exemplars):
            lesson.tell(Progress(stage="consolidating"))
            yield generator.losses([row])[0]

    fisher = diagonal_fisher(old, example_losses()) if exemplars and lesson.options.ewc_weight else None
    generator.grow(new + exemplars)
    weight = adaptive_weight(lesson.options.ewc_weight, old_words, len(generator.lexicon.words) - old_words)
    return Consolidation([weights.detach() for weights in old], fisher, weight) if fisher else None


def _validation_exemplars(
    generator: Generator, earlier: list[Material], options: GenerationOptions
) -> list[Aligned]:
    """Lets early stopping see the old tasks: in their held-out rows, where they have any."""
    pools = {domain.name: domain.held_out or list(domain.remembered.values()) for domain in earlier}
    places = _places(_VALIDATION_EXEMPLARS, earlier, {name: len(pool) for name, pool in pools.items()})
    return [
        pool[index]
        for name, pool in pools.items()
        for index, _ in _ranked(generator, pool, options)[: places[name]]
    ]


def _next_exemplars(
    generator: Generator, domains: list[Material], options: GenerationOptions
) -> Iterator[Exemplar]:
    """Ranks the domains that have new rows. The lists of the others shrink from the back."""
    places = _places(options.memory_budget, domains, {domain.name: len(domain.rows) for domain in domains})
    for domain in domains:
        ranking = domain.priorities
        if domain.new:
            ids, rows = list(domain.rows), list(domain.rows.values())
            ranking = [(ids[index], priority) for index, priority in _ranked(generator, rows, options)]
        for example_id, priority in ranking[: places[domain.name]]:
            yield Exemplar(example_id, domain.name, priority)


def _ranked(generator: Generator, rows: list[Aligned], options: GenerationOptions) -> list[tuple[int, float]]:
    losses = row_losses(generator, generator.encode(rows))
    return prioritize([row.shape for row in rows], losses, options.beta)


def _places(budget: int, domains: list[Material], available: dict[str, int]) -> dict[str, int]:
    return share_budget(budget, {domain.name: domain.size for domain in domains}, available, _MIN_EXEMPLARS)
