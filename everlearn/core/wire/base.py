"""What all replies share: a client keeps a newer server's further fields, and accepts its further values."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, WithJsonSchema

ItemT = TypeVar("ItemT")


class Reply(BaseModel):
    """The base of every reply."""

    model_config = ConfigDict(extra="allow", frozen=True)


class Page(Reply, Generic[ItemT]):
    """Part of a list. Pass `next` as `cursor` to get the following part."""

    items: list[ItemT]
    next: str | None


def known_values(values: Iterable[str]) -> WithJsonSchema:
    """Lists a text field's values in the OpenAPI description, and leaves the field open to others."""
    return WithJsonSchema({"type": "string", "enum": [str(value) for value in values]})
