"""Operations on keys."""

from collections.abc import Iterable
from urllib.parse import quote

from everlearn.client.inference import as_list
from everlearn.client.steps import Call, Caller, Steps, post
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Identity, Key, NewKey


class Keys(Caller):
    def whoami(self) -> Steps[Identity]:
        """Gives the role and the models of this client's key."""
        return (yield from self.ask(Call("GET", "/whoami"), Identity))

    def create_key(self, name: str, role: str, models: Iterable[str] | None = None) -> Steps[NewKey]:
        """Makes a key for these models, or for all. Its secret is in `key`, and is never shown again."""
        listed = None if models is None else as_list(models, "models")
        call = post("/keys", {"name": name, "role": role, "models": listed})
        call.is_idempotent = False  # a second try would leave a key that nobody holds
        return (yield from self.ask(call, NewKey))

    def list_keys(self) -> Steps[list[Key]]:
        """Lists the stored keys, oldest first."""
        return self._all_pages("/keys", Page[Key])

    def revoke_key(self, key: Key | str) -> Steps[None]:
        """Revokes a key, given as itself or by its id. Returns once no server takes it."""
        yield from self._delete(f"/keys/{quote(key.id if isinstance(key, Key) else key, safe='')}")
