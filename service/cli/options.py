"""The options that several commands take, and what they open. Nothing slow is imported until then."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from everlearn.client import DEFAULT_URL as DEFAULT_URL

if TYPE_CHECKING:
    from everlearn.core.settings import Settings
    from service.cli.client import CommandClient

Url = Annotated[str, typer.Option("--url", envvar="EVERLEARN_URL", help="The server.")]
EncodingName = Annotated[
    str | None,
    typer.Option("--encoding", help="The file's, such as windows-1250. By default it is detected."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's reply as JSON.")]
Expecting = Annotated[
    str | None, typer.Option(help="The entities that the bot has asked for, as in date,time.")
]
ModelName = Annotated[str | None, typer.Option("--model", help="The model, if not the kind's default.")]
DataDir = Annotated[Path | None, typer.Option(help="Where the database and the weights are kept.")]


def connect(url: str, timeout: float = 60) -> "CommandClient":
    """Makes the client for `--url`."""
    from service.cli.client import CommandClient

    return CommandClient(url, timeout)


def settings_for(data_dir: Path | None = None) -> "Settings":
    """Reads the environment's settings, with `--data-dir` over them."""
    from everlearn.core.settings import load_settings

    return load_settings(data_dir)
