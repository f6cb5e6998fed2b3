"""Checks a generation task's rows against chance, against each other, and against the parent's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from everlearn.core.errors import excerpt
from everlearn.core.examples import Row
from everlearn.core.reports import Suspect, cite
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.lang import Language
from everlearn.generation.metrics import bleu
from everlearn.generation.shapes import PLACEHOLDER, placeholders
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.role_model import RoleModel, exchanged_rows
from learner import chance
from learner.generation.domain_rows import DomainRows, GenerationInput
from learner.training import Audit, Domain, Floor

_MIN_MISMATCHES = 5
_MIN_ROWS_OF_REPEATED_ACTS = 40  # with no values, only shared words can tell
_MAX_ROWS = 1_500  # for a role model
_MIN_SEEN, _MIN_EXCHANGED, _SURE = 3, 4, 2.0  # the last is in log-odds

Rows = dict[int, Aligned]  # by their ids


def audit(inputs: GenerationInput, domains: Sequence[DomainRows], delexicalizer: Delexicalizer) -> Audit:
    """Finds reasons to reject the rows, and the rows to look at."""
    uploaded = {row.id for row in inputs.audited_rows}
    faulty = {
        row_id: row for domain in domains for row_id, row in domain.faulty.items() if row_id in uploaded
    }
    new = {row_id: row for domain in domains for row_id, row in domain.rows.items() if row_id in uploaded}
    language = delexicalizer.language(next(iter((new | faulty).values())).shape)
    exchanges = _Exchanges(_parent_rows(inputs, domains, delexicalizer), new, language)
    sample = inputs.audited_rows[:: len(uploaded) // chance.MAX_ROWS + 1]
    beats_chance = _beat_chance([row.example for row in sample])
    reasons = list(_mismatched_texts(new | faulty))
    if not reasons and not beats_chance and _can_tell([(new | faulty)[row.id] for row in sample]):
        reasons = [
            f"the texts of these {len(uploaded)} rows fit their acts no better than chance: check that "
            "the texts belong to these acts"
        ]
    suspects = exchanges.suspects() | {row_id: row.fault or "" for row_id, row in faulty.items()}
    return Audit(
        reasons=reasons or list(exchanges.reasons()),
        is_conclusive=beats_chance,
        suspects=[Suspect(id=row_id, reason=reason) for row_id, reason in suspects.items()],
        floors=[_floor(domain, delexicalizer) for domain in inputs.domains if domain.newly_held_out],
    )


def _parent_rows(
    inputs: GenerationInput, domains: Sequence[DomainRows], delexicalizer: Delexicalizer
) -> Rows:
    """Gives the parent's rows, with those that this task replaces."""
    rows = {row_id: row for domain in domains for row_id, row in domain.remembered.items()}
    name = next(domain.name for domain in inputs.domains if domain.new)
    others = (row for row in inputs.parent_memory if row.id not in rows and not row.taught_at)
    return rows | {row.id: delexicalizer.row(row.example.act, row.example.text, name) for row in others}


class _Exchanges:
    """The new rows that have two values in each other's places."""

    def __init__(self, old: Rows, new: Rows, language: Language) -> None:
        self._new, self._language = _sampled(new), language
        slots = {slot for row in self._new.values() for slot in _quoted(row)}
        self._old = _sampled({at: row for at, row in old.items() if at not in new and slots & _quoted(row)})
        model = RoleModel(list(self._old.values()), language)
        # For each two slots, the parent's log-odds that each new row has them the right way round.
        self._leads: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
        for row_id, row in self._new.items():
            for lead, one, other in model.exchanges(row.template, row.shape):
                if min(model.slots[one], model.slots[other]) >= _MIN_SEEN:
                    self._leads[min(one, other), max(one, other)][row_id] = lead

    def reasons(self) -> Iterator[str]:
        for (one, other), leads in self._leads.items():
            against = sorted((row_id for row_id in leads if leads[row_id] < -_SURE), key=leads.__getitem__)
            if against and self._are_enough(against, sum(lead > 0 for lead in leads.values()), {one, other}):
                witness = self._witness(self._new[against[0]], {one, other})
                yield (
                    f"{len(against)} rows have {excerpt(one)} and {excerpt(other)} in each other's places: "
                    f"{cite(against[0])} disagrees with the earlier {cite(witness)}. Check {cite(*against)}"
                )

    def suspects(self) -> dict[int, str]:
        """Gives the reason for each row that disagrees with the parent's rows, or with the other new ones."""
        pairs = {at: pair for pair, leads in self._leads.items() for at in leads if leads[at] < -_SURE}
        among_new = exchanged_rows(list(self._new.values()), self._language)
        pairs |= {at: among_new[row.template] for at, row in self._new.items() if row.template in among_new}
        return {
            row_id: f"other rows have {excerpt(one)} and {excerpt(other)} the other way round"
            for row_id, (one, other) in pairs.items()
        }

    def _are_enough(self, against: list[int], agreeing: int, slots: set[str]) -> bool:
        """Another domain may put the same slots in other words, so it takes more rows to be sure by that."""
        domain = self._new[against[0]].shape[0].domain
        own = [row for row in self._old.values() if row.shape[0].domain == domain and slots <= _quoted(row)]
        if len(own) >= _MIN_SEEN:
            return len(against) >= _MIN_EXCHANGED and 2 * len(against) > agreeing
        return len(against) >= 2 * _MIN_EXCHANGED and len(against) > 4 * agreeing

    def _witness(self, row: Aligned, slots: set[str]) -> int:
        """Finds the earlier row with these slots that is worded most like `row`."""
        ids = list(self._old)
        texts = [PLACEHOLDER.sub(" ", one.template) for one in (row, *self._old.values())]
        likeness = chance.overlaps(texts[:1], texts[1:])[0].tolist()
        return max(zip((len(slots & _quoted(self._old[at])) for at in ids), likeness, ids, strict=True))[2]


def _quoted(row: Aligned) -> set[str]:
    return {part.slot for part in row.shape if part.placeholder}


def _sampled(rows: Rows) -> Rows:
    return dict(list(rows.items())[:: len(rows) // _MAX_ROWS + 1])


def _mismatched_texts(rows: Rows) -> Iterator[str]:
    """Such rows are not trained on. But the rows that have no value to check are likely to be wrong too."""
    with_values = {row_id: row for row_id, row in rows.items() if placeholders(row.shape)}
    wrong = sorted(row_id for row_id, row in with_values.items() if not PLACEHOLDER.search(row.template))
    if len(wrong) >= _MIN_MISMATCHES and 2 * len(wrong) > len(with_values):
        yield (
            f"in {len(wrong)} of {len(with_values)} rows that have values, the text says none of them, as in "
            f"{cite(*wrong)}: check whether one column was sorted or shifted"
        )


def _beat_chance(examples: Sequence[GenerationExample]) -> bool:
    """Tests whether a text has its own act's words, or is like the texts of like acts."""
    acts = [" ".join(f"{i.intent} {i.slot or ''} {i.value or ''}" for i in one.act) for one in examples]
    texts = [example.text for example in examples]
    statistics = (
        chance.own_fit(chance.overlaps(acts, texts)),
        chance.agreement(chance.overlaps(acts, acts), chance.overlaps(texts, texts)),
    )
    return any(chance.beats_chance(statistic, len(examples), level=0.005) for statistic in statistics)


def _can_tell(rows: Sequence[Aligned]) -> bool:
    """Tells whether sound rows would have beaten chance: they have values that differ, or acts that recur."""
    sizes = Counter(row.shape for row in rows)
    repeated = sum(size for _, size in sizes.most_common()[1:] if size > 1)
    values = {row.values for row in rows if row.values}
    return len(values) >= chance.MIN_ROWS or repeated >= _MIN_ROWS_OF_REPEATED_ACTS


def _floor(domain: Domain[GenerationExample], delexicalizer: Delexicalizer) -> Floor:
    """Takes half of plain wording's BLEU: rows in nearly plain words pass, and shuffled ones don't."""
    rows: Sequence[Row[GenerationExample]] = domain.newly_scored
    own = delexicalizer.rows((domain.name, row.example) for row in rows)
    plain = [delexicalizer.language(row.shape).plain(row.shape, {}) for row in own]
    points = 100 * bleu(plain, [row.shape for row in own], [row.template for row in own])
    return Floor(domain.name, rows, points / 2, "half of what plain wording gets,")
