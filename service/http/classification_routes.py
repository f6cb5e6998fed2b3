"""The route that only classification models have: the renaming of labels."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from everlearn.core.fields import checked_label
from everlearn.core.validation import Strict
from everlearn.core.wire.keys import Role
from everlearn.core.wire.models import Model
from memory_store import classification
from service.http.access import allow
from service.http.bodies import documented, json_form
from service.http.context import Context
from service.http.model_routes import get_model

router = APIRouter()


class Renaming(Strict):
    old: str = Field(alias="from", examples=["card_late"])
    to: str = Field(examples=["card_arrival"])


@router.patch("/models/{name}/labels", tags=["learning"], openapi_extra=documented(Renaming))
@allow(Role.ADMIN)
def rename_label(services: Context, name: str, form: Annotated[Renaming, json_form(Renaming)]) -> Model:
    """Renames a label in every row and version, or merges it into another."""
    new = checked_label(form.to, "to", services.settings)
    services.flush_counts()
    services.store.change(classification.rename_label, name, form.old, new)
    return get_model(services, name)
