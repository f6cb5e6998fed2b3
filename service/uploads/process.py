"""Does a job in a child process, where it holds neither the server's GIL nor, afterwards, its memory.

This is for a file that is compressed or over 256 KiB. The child has low priority, and a server runs two at a
time.
"""

import json
import os
import selectors
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from everlearn.core import errors
from everlearn.core.settings import Limits, Settings
from service.uploads.job import Job, JobResult, run_job

if TYPE_CHECKING:
    from memory_store.database import Database

_COMMAND = [sys.executable, "-P", "-m", "service.uploads.process"]
_WATCH_SECONDS = 0.05
_UNNEEDED_SECRETS = {"api_keys", "admin_keys", "s3_secret_access_key"}


def run_job_in_child(job: Job, content: IO[bytes], settings: Settings, actor: str) -> JobResult:
    from memory_store import scope  # here, since the child imports the store only if it needs it

    descriptor = content.fileno()
    content.flush()
    message = {
        "job": job.model_dump(),
        "descriptor": descriptor,
        "actor": actor,
        "scope": scope.names(),
        "settings": settings.model_dump(mode="json", exclude=_UNNEEDED_SECRETS),
    }
    pipe = subprocess.PIPE
    # In its own group it is spared the terminal's Ctrl-C, and has the server's time to finish.
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, pass_fds=[descriptor], process_group=0) as child,
    ):
        assert child.stdin and child.stdout
        child.stdin.write(json.dumps(message).encode() + b"\n")
        child.stdin.flush()
        _wait_within_limits(child, settings)
        if (line := child.stdout.readline()).endswith(b"\n"):
            child.wait()
            reply = json.loads(line)
            if "error" in reply:
                raise getattr(errors, reply["error"])(reply["detail"], **reply["members"])
            return JobResult.model_validate(reply)
        child.wait()
    if child.returncode == 1:
        raise RuntimeError("the upload's process failed, as its traceback shows")
    raise errors.Unavailable(f"the upload's process ended with status {child.returncode}; is RAM short?")


def _wait_within_limits(child: "subprocess.Popen[bytes]", limits: Limits) -> None:
    """Waits until the child replies or ends. It is stopped if a library unpacks more than was foreseen."""
    with selectors.DefaultSelector() as output:
        output.register(cast(IO[bytes], child.stdout), selectors.EVENT_READ)
        while not output.select(_WATCH_SECONDS):
            resident, seconds = _usage(child.pid)
            if resident > limits.max_upload_memory_bytes:
                needed = f"bytes of memory than {limits.cite('max_upload_memory_bytes')}"
            elif seconds > limits.max_request_seconds:
                needed = f"seconds of work than {limits.cite('max_request_seconds')}"
            else:
                continue
            child.kill()
            raise errors.TooLarge(f"the upload needs more {needed}")


def _usage(process_id: int) -> tuple[int, float]:
    """Gives a process's resident bytes and its processor time. Only Linux tells."""
    try:
        fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0, 0
    ticks = int(fields[11]) + int(fields[12])
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE"), ticks / os.sysconf("SC_CLK_TCK")


def _main() -> None:
    message = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_server, daemon=True).start()
    os.nice(10)  # serving comes first
    settings, opened = Settings(**message["settings"]), ExitStack()

    def database() -> "Database":
        from memory_store import audit, scope, store

        audit.actor.set(message["actor"])
        opened.enter_context(scope.limited_to(message["scope"]))
        return opened.enter_context(closing(store.open_database(settings)))

    try:
        with os.fdopen(message["descriptor"], "rb") as content, opened:
            reply = run_job(Job(**message["job"]), content, settings, database).model_dump(mode="json")
    except errors.EverlearnError as error:
        known = next(form for form in type(error).__mro__ if form.__module__ == errors.__name__)
        reply = {"error": known.__name__, "detail": str(error), "members": error.members}
    print(json.dumps(reply), flush=True)


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # the server writes no more, and its death closes the pipe
    os._exit(1)  # at once, so that the database is free. The tasks fail when their lease runs out


if __name__ == "__main__":
    _main()
