"""`/models/{name}/traffic`: counts of what a model has answered."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from everlearn.core.wire.keys import Role
from everlearn.core.wire.traffic import Traffic
from memory_store import traffic
from memory_store.database import now
from memory_store.models import get_model
from service.http.access import allow
from service.http.context import Context

router = APIRouter(tags=["learning"])


@router.get("/models/{name}/traffic")
@allow(Role.REVIEWER)
def get_traffic(
    services: Context,
    name: str,
    hours: Annotated[int, Query(ge=1, le=traffic.KEPT_HOURS, description="Whole hours before this one")] = 24,
) -> Traffic:
    """Counts the labels, outcomes and scores of all servers' live replies, by version."""
    services.flush_counts()
    since = traffic.hour_of(now()) - timedelta(hours=hours)
    with services.store.database.read() as connection:
        model = get_model(connection, name)
        return Traffic(
            model=name,
            since=since,
            low_score_below=services.settings.review_below,
            versions=traffic.by_version(connection, model.id, since),
            hours=traffic.by_hour(connection, model.id, since),
        )
