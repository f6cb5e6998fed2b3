"""The rows that a reader searches: passages of documents, FAQ entries, and questions tied to either."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from everlearn.core.errors import InvalidInput
from everlearn.core.fields import WHOLE_OFFSET, optional_name, required, text_field
from everlearn.core.settings import Limits
from everlearn.qa.example import QaExample
from everlearn.qa.messages import question_key

MAX_PASSAGE_CHARS = 1_200
_WITH_OFFSETS = re.compile(r"\[?\{.*answer_start.:", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Reference:
    """A row that is looked up, and that no network is trained on."""

    label = None

    @property
    def text(self) -> str:
        raise NotImplementedError

    @property
    def query(self) -> Hashable:
        return self  # `editions.py` decides which of them take others out of use

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        raise NotImplementedError

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)

    def to_json(self) -> dict[str, Any]:
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name))}


@dataclass(frozen=True, slots=True)
class Passage(Reference):
    """A part of a document, short enough to be read at once."""

    passage: str
    title: str = ""
    section: str = ""
    page: int = 0
    url: str = ""
    file: str = ""  # its path in the upload
    edition: str = ""  # shared by the passages of one state of the document
    is_table_row: bool = False

    @property
    def text(self) -> str:
        return self.passage

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, [self.title, self.section]))

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        """Reads a passage as it is exported. Files call its text `context` too."""
        text = text_field({"passage": row.get("context", row.get("passage"))}, "passage", limits)
        if len(text) > MAX_PASSAGE_CHARS:
            raise InvalidInput(f"a passage has {MAX_PASSAGE_CHARS:,} characters at most; send a `document`")
        page = WHOLE_OFFSET.fullmatch(optional_name(row, "page", limits) or "0")
        if not page:
            raise InvalidInput("'page' must be a whole number")
        names = {name: optional_name(row, name, limits) for name in ("title", "section", "url", "file")}
        edition = optional_name(row, "edition", limits)
        is_table_row = optional_name(row, "is_table_row", limits).lower() == "true"
        return cls(text, page=int(page[1]), edition=edition, is_table_row=is_table_row, **names)


@dataclass(frozen=True, slots=True)
class FaqEntry(Reference):
    """A question, and an answer that is given whole."""

    question: str
    answer: str
    title: str = ""
    url: str = ""

    @property
    def text(self) -> str:
        return self.question

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        given = row.get("answers", row.get("answer"))
        if isinstance(given, list) and given and isinstance(given[0], str):
            given = given[0]
        # An offset, in a column or in a cell's JSON, shows that a passage was meant.
        has_offset = row.get("answer_start") is not None or _WITH_OFFSETS.match(str(given))
        if isinstance(given, list | dict) or has_offset:
            required(row, "context")
        return cls(
            text_field(row, "question", limits).strip(),
            text_field({"answer": given}, "answer", limits).strip(),
            optional_name(row, "title", limits) or optional_name(row, "section", limits),
            optional_name(row, "url", limits),
        )


@dataclass(frozen=True, slots=True)
class Tie(Reference):
    """A question that an operator has pointed at an FAQ entry or a passage."""

    question: str
    tied_to: str  # the entry's question, or the passage's text
    source_heading: str = ""

    @property
    def text(self) -> str:
        return self.question

    @property
    def query(self) -> Hashable:
        return question_key(self.question)

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        question, tied_to = (text_field(row, name, limits) for name in ("question", "tied_to"))
        return cls(question.strip(), tied_to, optional_name(row, "source_heading", limits))


class QaRow(Reference):
    """Reads any row of a question-answering model, as the class that its fields call for."""

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Any:
        if row.get("edition") and not row.get("question"):
            return Passage.parse(row, limits)
        if row.get("tied_to"):
            return Tie.parse(row, limits)
        if "context" in row:
            return QaExample.parse(row, limits)
        if row.get("document"):  # with a question, it can only be the passage
            return QaExample.parse({**row, "context": row["document"]}, limits)
        return FaqEntry.parse(row, limits)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Any:
        if "context" in stored:
            return QaExample.from_json(stored)
        form = Passage if "passage" in stored else Tie if "tied_to" in stored else FaqEntry
        return form.from_json(stored)
