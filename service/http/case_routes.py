"""`/models/{name}/cases`: examples that every new version must get right."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Example, Kind
from everlearn.core.validation import Name, Strict
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from everlearn.core.wire.memory import Changed
from everlearn.kinds import KINDS
from memory_store import cases, models
from service.http.access import allow
from service.http.bodies import documented, json_form
from service.http.context import Context, path_id
from service.http.memory_routes import parsed_entries
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of

router = APIRouter(prefix="/models/{name}/cases", tags=["learning"])


class Cases(Strict):
    examples: list[Any] = Field(min_length=1)


class Case(BaseModel):
    id: int
    example: dict[str, Any]


@router.post("", openapi_extra=documented(Cases))
@allow(Role.ADMIN)
def add_cases(services: Context, name: Name, form: Annotated[Cases, json_form(Cases)]) -> Changed:
    kind, entries = parsed_entries(form.examples, None, services.settings, _check)
    return Changed(ids=services.store.change(cases.add_cases, name, kind, entries))


@router.get("")
@allow(Role.REVIEWER)
def list_cases(services: Context, name: str, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[Case]:
    with services.store.database.read() as connection:
        rows = cases.list_cases(connection, models.get_model(connection, name))
    later = [Case(id=row.id, example=row.example.to_json()) for row in rows if row.id > (cursor or 0)]
    return page_of(later, limit)


@router.delete("/{case_id}", status_code=204)
@allow(Role.ADMIN)
def remove_case(services: Context, name: str, case_id: str) -> None:
    services.store.change(cases.remove_case, name, path_id(case_id, "case"))
    services.store.database.scrub()


def _check(kind: Kind, example: Example) -> None:
    if KINDS[kind].is_reference(example) and "answer" not in example.to_json():
        raise InvalidInput("a case needs a question and the answer that it must get")
