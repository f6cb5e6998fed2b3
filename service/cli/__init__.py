"""The `everlearn` command. Each command imports what is slow only when it runs."""

import io
import sys

import typer

from everlearn.core.errors import EverlearnError
from service.cli import evaluation, inspecting, installation, keys, learning, local, memory, operating, review
from service.cli.kinds import COMMANDS

app = typer.Typer(
    help="A server for dialog systems that keeps learning while it serves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for spec in COMMANDS.values():
    for command in (spec.command, *spec.other_commands):
        app.command()(command)
for module in (local, learning, evaluation, inspecting, operating, installation):
    app.add_typer(module.commands)
app.add_typer(memory.commands, name="memory")
app.add_typer(review.commands, name="review")
app.add_typer(keys.commands, name="keys")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text must print under any locale
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except EverlearnError as error:
        sys.exit(f"error: {error}")
