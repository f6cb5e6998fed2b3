"""Operations by which an operator decides how much to trust a generation model."""

from collections.abc import Iterable

from everlearn.client.inference import as_list
from everlearn.client.learning import model_path
from everlearn.client.steps import Call, Caller, Steps, post
from everlearn.core.wire.base import Page
from everlearn.core.wire.models import Model, ServedWording

_PAGE_SIZE = 1_000


class Wordings(Caller):
    """A generation model's default sources, and what it has served."""

    def set_sources(self, model: str, sources: Iterable[str] | None) -> Steps[Model]:
        """Sets the sources that are allowed where a request names none. None allows all."""
        call = post(model_path(model), {"sources": None if sources is None else as_list(sources, "sources")})
        call.method = "PATCH"
        return self.ask(call, Model)

    def wordings(
        self, model: str, *, source: str | None = None, limit: int = 100
    ) -> Steps[list[ServedWording]]:
        """Lists the commonest wordings that the model has served. Teach one's `example` to approve it."""
        found: list[ServedWording] = []
        parameters = {"source": source} if source else {}
        while len(found) < limit:
            wanted = parameters | {"limit": min(limit - len(found), _PAGE_SIZE)}
            call = Call("GET", f"{model_path(model)}/wordings", {"params": wanted})
            page = yield from self.ask(call, Page[ServedWording])
            found += page.items
            if page.next is None:
                break
            parameters["cursor"] = page.next
        return found
