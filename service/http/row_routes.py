"""`/models/{name}/rows`: the rows in use, as a file."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.priority import background_priority, yield_to_requests
from everlearn.core.wire.keys import Role
from everlearn.export.rasa import rasa_lines
from everlearn.export.tables import columns_of, csv_lines, json_lines
from everlearn.kinds import KINDS
from memory_store.models import get_model
from memory_store.rows_in_use import rows_in_use
from service.http.access import allow
from service.http.context import Context
from service.http.downloads import documented_download, download

router = APIRouter(tags=["learning"])


@router.get(
    "/models/{name}/rows",
    response_class=StreamingResponse,
    responses=documented_download("csv", "jsonl", "rasa"),
)
@allow(Role.REVIEWER)
def export_rows(
    services: Context,
    name: str,
    form: Annotated[Literal["csv", "jsonl", "rasa"], Query(alias="format")] = "jsonl",
    task: Annotated[str | None, Query(description="Only the rows of this task's name, or id")] = None,
) -> Response:
    """The rows in use, as a file that uploads again to the same rows."""
    with services.store.database.read() as connection:
        model = get_model(connection, name)
    if form == "rasa" and model.kind is not Kind.CLASSIFICATION:
        raise InvalidInput(
            f"Rasa's format holds intents, and {name!r} is a {model.kind} model; ask for jsonl"
        )
    with background_priority():
        found = rows_in_use(services.store.database, model, task, by_label=form == "rasa")
        columns = [] if form == "jsonl" else columns_of(yield_to_requests(found.rows()))
    if form == "rasa":
        lines = rasa_lines(
            found.batches(), not {"entities", "synonyms"}.isdisjoint(columns), services.settings
        )
    elif form == "csv":
        lines = csv_lines(found.rows(), columns or list(KINDS[model.kind].fields))
    else:
        lines = json_lines(found.rows())
    return download(lines, task or name, form)
