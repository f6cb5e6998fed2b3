"""One task of ARPER: Algorithm 2 of Mi et al. (2020)."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from everlearn.core.errors import InvalidInput, Unavailable
from everlearn.core.reports import Progress
from everlearn.core.settings import NO_VERIFIER
from everlearn.generation.delexicalizer import Delexicalizer, TaskRow, stored_slots
from everlearn.generation.example import GenerationExample
from everlearn.generation.networks.generator import Generator, load_generator, untrained_generator
from everlearn.generation.networks.recurrent import NETWORKS
from everlearn.generation.shapes import normal_name
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier import entailment
from everlearn.nn import pretrained
from everlearn.nn.device import one_thread
from learner.budget import share_budget
from learner.generation.audit import audit
from learner.generation.domain_rows import DomainRows, GenerationInput
from learner.generation.ewc import Consolidation, adaptive_weight, fisher_of
from learner.generation.exemplars import prioritize
from learner.generation.fitting import Rows, fit, row_losses
from learner.generation.rehearsal import rehearsals
from learner.generation.scoring import scorer
from learner.training import TrainingResult
from memory_store.records import Exemplar

_MIN_EXEMPLARS = 10  # of each domain, however small it is beside the others
_WORDINGS = 1000  # of each domain, kept for serving. Its exemplars are the first of them
_VALIDATION_EXEMPLARS = 100


def learn(inputs: GenerationInput) -> TrainingResult[GenerationExample]:
    """Trains the generator on the new rows and the exemplars, and chooses the rows to keep."""
    # The recurrent networks' steps are too small to share out.
    with one_thread() if inputs.options.backbone in NETWORKS else contextlib.nullcontext():
        return _learn(inputs)


def _learn(inputs: GenerationInput) -> TrainingResult[GenerationExample]:
    options = inputs.options
    remembered = [(domain.name, row) for domain in inputs.domains for row, _ in domain.remembered]
    delexicalizer = _delexicalizer(inputs, [(name, row.example) for name, row in remembered])
    domains = [DomainRows.of(domain, delexicalizer) for domain in inputs.domains]
    notes = [note for domain in domains for note in domain.notes()]
    if not (uploaded := [row for domain in domains for row in domain.new.values()]):
        faults = [row.fault or "" for domain in domains for row in domain.faulty.values()]
        raise InvalidInput(
            "; ".join(["no row is left to train on, since no text matches its act", *faults[:3]])
        )
    if inputs.parent is None:
        generator = untrained_generator(options.backbone, inputs.device)
    else:
        generator = load_generator(inputs.parent, inputs.device)
    new = list(filter(generator.can_spell, uploaded))
    if len(new) < len(uploaded):
        notes.append(
            f"{options.backbone} can't spell {len(uploaded) - len(new)} of the rows, so they are served from "
            "memory and were not trained on. The backbone sclstm spells any language"
        )
    verifier = _verifier_file(inputs, notes)
    replayed = domains if options.method == "arper" else []
    exemplars = list(filter(generator.can_spell, _exemplars(replayed, options.memory_budget)))
    training = _train(generator, new, exemplars, domains, inputs) if new else {}

    inputs.on_progress(Progress(stage="choosing exemplars", fraction=1.0))
    files = generator.save() | delexicalizer.save() | verifier
    kept = list(_next_wordings(generator, domains, inputs))
    rows = {row.id: row for domain in inputs.domains for row in domain.rows}
    trained = [domain for domain in domains if domain.new]
    languages = {one.name: delexicalizer.language(next(iter(one.new.values())).shape) for one in trained}
    notes += [
        f"{name!r} is not in English: a yes or a no is worded only as its rows do, and plain is a list"
        for name, language in languages.items()
        if not language.has_plain_sentences
    ]
    return TrainingResult(
        files=files,
        exemplars=kept,
        before=scorer(inputs.parent, remembered, inputs.device) if inputs.parent else None,
        after=scorer(files, [(one.domain, rows[one.example_id]) for one in kept], inputs.device),
        training={
            "method": options.method,
            "rows": len(new),
            "replayed": len(exemplars),
            **training,
            "slots": {domain.name: domain.slots() for domain in trained},
        },
        notes=notes,
        rescores_parent=False,
        audit=audit(inputs, domains, delexicalizer),
    )


def _delexicalizer(inputs: GenerationInput, remembered: list[TaskRow]) -> Delexicalizer:
    """Keeps the parent's choice of expressed slots in the domains that stay, since its weights rely on it."""
    staying = {normal_name(item.domain or name) for name, row in remembered for item in row.act}
    inherited = {
        slot: is_list for slot, is_list in stored_slots(inputs.parent or {}).items() if slot[0] in staying
    }
    new = [(domain.name, row.example) for domain in inputs.domains for row in domain.uploaded]
    return Delexicalizer.learned(remembered + new, inherited)


def _verifier_file(inputs: GenerationInput, notes: list[str]) -> dict[str, bytes]:
    """Gives the entailment model's file. The backbones that need no download do without it."""
    name = inputs.options.verifier_backbone
    if name == NO_VERIFIER or inputs.options.backbone in NETWORKS:
        return {}
    if inputs.parent and entailment.FILE in inputs.parent:
        return {entailment.FILE: inputs.parent[entailment.FILE]}
    try:
        return {entailment.FILE: pretrained.download(name, "verifier")}
    except Unavailable as error:
        if not inputs.parent:
            raise
        # A model that has learned with no network so far must be able to go on.
        notes.append(
            f"a yes or a no is worded only as the rows do, since the verifier lacks its network: {error}"
        )
        return {}


def _train(
    generator: Generator,
    new: list[Aligned],
    exemplars: list[Aligned],
    domains: list[DomainRows],
    inputs: GenerationInput,
) -> dict[str, object]:
    training = inputs.options.training(len(new), sum(map(len, generator.encode(new))), bool(exemplars))
    old_words = generator.words
    anchors = [weights.detach().clone() for weights in generator.trainable.parameters()]
    fisher = (
        fisher_of(generator, exemplars, inputs.on_progress) if exemplars and training.ewc_weight else None
    )
    rehearsed = rehearsals(
        generator, exemplars, training.rehearsal_ratio * len(new), inputs.options.seed, inputs.on_progress
    )
    generator.grow(new + exemplars)
    weight = adaptive_weight(training.ewc_weight, old_words, generator.words - old_words) if fisher else 0.0

    validation: list[Aligned] = []
    if training.patience:
        validation = [
            row for domain in domains if domain.new for row in domain.held_out or domain.new.values()
        ]
        validation += _validation_exemplars(
            generator, [d for d in domains if exemplars and not d.new], inputs
        )
    rows = Rows(*map(generator.encode, (new, exemplars, validation, rehearsed)))
    fitted = fit(
        generator,
        rows,
        Consolidation(anchors, fisher, weight) if fisher else None,
        training,
        inputs.on_progress,
    )
    return {"ewc_weight": weight, "rehearsed": len(rehearsed), **asdict(fitted)}


def _exemplars(domains: list[DomainRows], budget: int) -> list[Aligned]:
    """The front of each domain's ranking, so that its list shrinks from the back as domains are added."""
    lists = {
        d.name: [row for id, row in d.remembered.items() if id not in d.new and id not in d.held_out_ids]
        for d in domains
    }
    sizes = {domain.name: max(domain.size - len(domain.new), 1) for domain in domains if lists[domain.name]}
    places = share_budget(budget, sizes, {name: len(lists[name]) for name in sizes}, _MIN_EXEMPLARS)
    return [row for name, count in places.items() for row in lists[name][:count]]


def _validation_exemplars(
    generator: Generator, earlier: list[DomainRows], inputs: GenerationInput
) -> list[Aligned]:
    """Lets early stopping see the old tasks: in their held-out rows, where they have any."""
    pools = {domain.name: domain.held_out or list(domain.remembered.values()) for domain in earlier}
    sizes, available = {d.name: d.size for d in earlier}, {name: len(pool) for name, pool in pools.items()}
    places = share_budget(_VALIDATION_EXEMPLARS, sizes, available, _MIN_EXEMPLARS)
    return [
        pool[index]
        for name, pool in pools.items()
        for index, _ in _ranked(generator, pool, inputs)[: places[name]]
    ]


def _next_wordings(
    generator: Generator, domains: list[DomainRows], inputs: GenerationInput
) -> Iterator[Exemplar]:
    """Ranks the domains that have new rows. The others keep their ranking."""
    for domain in domains:
        ranking = domain.priorities
        if domain.new:
            ids, rows = list(domain.rows), list(domain.rows.values())
            ranking = [(ids[index], priority) for index, priority in _ranked(generator, rows, inputs)]
        for example_id, priority in ranking[: max(_WORDINGS, inputs.options.memory_budget)]:
            yield Exemplar(example_id, domain.name, priority)


def _ranked(
    generator: Generator, rows: Sequence[Aligned], inputs: GenerationInput
) -> list[tuple[int, float]]:
    losses = row_losses(
        generator, generator.encode(rows), lambda: inputs.on_progress(Progress(stage="ranking rows"))
    )
    return prioritize([row.shape for row in rows], losses, inputs.options.beta)
