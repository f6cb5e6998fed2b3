"""The two results that only a client makes. The server's replies are in `everlearn.core.wire`."""

from everlearn.core.errors import EverlearnError
from everlearn.core.wire.memory import Changed
from everlearn.core.wire.tasks import Task


class Forgotten(Changed):
    """The ids of deleted examples."""

    all_listed: bool = True  # False where a lost reply may have named other rows. They are gone all the same


class TaskFailed(EverlearnError):
    """A task that a client waited for was rejected, failed or cancelled."""

    @property
    def task(self) -> Task:
        task: Task = self.members["task"]
        return task
