"""Counts of live replies, by model, version and hour. They hold no request's text."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import sqlalchemy as sa

from everlearn.core.wire.traffic import HourTraffic, VersionTraffic
from memory_store.database import Database, chunks, in_utc, now, shared_now, upsert
from memory_store.models import delete_by_model, find_model
from memory_store.tables import examples, models, traffic

KEPT_HOURS = 30 * 24
SCORE_BINS = 10
LABEL_CHARS = 200  # PostgreSQL limits the size of a key
_UNWRITTEN_FOR = timedelta(minutes=1)  # for which a server may hold counts from before a deletion


class Series(NamedTuple):
    """What is counted: in one hour, a version's replies with one outcome, one label or one bin of scores."""

    hour: datetime
    version: int
    measure: Literal["outcome", "label", "score"]
    name: str


def hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


def add_counts(connection: sa.Connection, model_id: int, counts: Mapping[Series, int]) -> None:
    if find_model(connection, model_id, lock=True) is None:
        return
    insert = upsert(connection, traffic).values(model_id=model_id)
    adding = insert.on_conflict_do_update(
        index_elements=list(traffic.primary_key), set_={"times": traffic.c.times + insert.excluded.times}
    )
    connection.execute(adding, [series._asdict() | {"times": count} for series, count in counts.items()])
    was_erased = (models.c.id == model_id) & (models.c.erased_at > shared_now(connection) - _UNWRITTEN_FOR)
    if connection.scalar(sa.select(sa.exists().where(was_erased))):
        drop_lost_labels(connection, model_id)


def drop_lost_labels(connection: sa.Connection, model_id: int) -> None:
    """Deletes the counts of the labels that no stored row has. A label can be text that was forgotten."""
    is_label = (traffic.c.model_id == model_id) & (traffic.c.measure == "label")
    lost = set(connection.scalars(sa.select(traffic.c.name).where(is_label).distinct()))
    if lost:
        stored = sa.select(examples.c.label).where(examples.c.model_id == model_id).distinct()
        lost -= {label[:LABEL_CHARS] for label in connection.scalars(stored)}
    for chunk in chunks(sorted(lost)):
        connection.execute(sa.delete(traffic).where(is_label, traffic.c.name.in_(chunk)))


def rename_label(connection: sa.Connection, model_id: int, old: str, new: str) -> None:
    """Adds a label's counts to those of its new name."""
    is_old = (traffic.c.model_id == model_id) & (traffic.c.measure == "label")
    is_old &= traffic.c.name == old[:LABEL_CHARS]
    taken = connection.execute(sa.delete(traffic).where(is_old).returning(traffic))
    if counts := {Series(row.hour, row.version, "label", new[:LABEL_CHARS]): row.times for row in taken}:
        add_counts(connection, model_id, counts)


def by_version(connection: sa.Connection, model_id: int, since: datetime) -> list[VersionTraffic]:
    """Adds up the hours from `since`, newest version first."""
    keys = (traffic.c.version, traffic.c.measure, traffic.c.name)
    query = sa.select(*keys, sa.func.sum(traffic.c.times)).where(_is_within(model_id, since)).group_by(*keys)
    counts = defaultdict[int, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))
    for version, measure, name, count in connection.execute(query.order_by(*keys)):
        counts[version][measure][name] = int(count)
    return [
        VersionTraffic(
            version=version,
            replies=own["outcome"].total(),
            outcomes=dict(own["outcome"].most_common()),
            labels=dict(own["label"].most_common()),
            scores=[own["score"][str(at)] for at in range(SCORE_BINS)],
        )
        for version, own in reversed(counts.items())
    ]


def by_hour(connection: sa.Connection, model_id: int, since: datetime) -> list[HourTraffic]:
    query = sa.select(traffic).where(_is_within(model_id, since), traffic.c.measure == "outcome")
    counts = defaultdict[tuple[datetime, int], Counter[str]](Counter)
    for row in connection.execute(query.order_by(traffic.c.hour, traffic.c.version)):
        counts[in_utc(row.hour), row.version][row.name] = row.times
    return [
        HourTraffic(at=hour, version=version, replies=outcomes.total(), outcomes=outcomes)
        for (hour, version), outcomes in counts.items()
    ]


def expire(database: Database) -> None:
    is_old = traffic.c.hour < now() - timedelta(hours=KEPT_HOURS)
    delete_by_model(database, traffic, is_old)


def _is_within(model_id: int, since: datetime) -> sa.ColumnElement[bool]:
    return (traffic.c.model_id == model_id) & (traffic.c.hour >= since)
