"""An operation as a command: its parameters and help, and running it."""

import os
from contextlib import closing, suppress
from typing import Any

import click

from engram.core.errors import EngramError
from engram.core.logs import log_to
from engram.interfaces.cli import help_texts, views
from engram.interfaces.cli.parameters import Parameters
from engram.interfaces.cli.progress import progress_bars
from engram.operations.declaration import Operation
from engram.operations.session import Session


def click_settings(operation: Operation) -> dict[str, Any]:
    parameters, erases = Parameters(operation), operation.name in ("forget", "forgotten_erase")

    def run(as_json: bool, **given: Any) -> None:
        # A script can't be asked, and an agent's shell would put the passages into another transcript.
        asks = erases and not given.pop("yes") and os.isatty(0)
        if not (following := click.get_current_context().invoked_subcommand):
            try:
                _run(operation, parameters.values(given), as_json, asks=asks)
            except EngramError as error:
                error.args = (parameters.with_cli_names(str(error)),)
                raise
        elif any(value not in (None, ()) for value in given.values()):  # `dream --dry-run undo` must not undo.
            raise click.UsageError(f"Put the options after {following}.")

    description = help_texts.DESCRIPTIONS.get(operation.command, operation.description)
    # Text may begin with a dash, as a flag does: `engram search -pthread`.
    for_words = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
    return {
        "callback": run,
        "params": [*parameters.for_click(), *([_yes_option()] if erases else []), views.json_option()],
        "help": "\n\n".join([description, *parameters.paragraphs()]),
        "context_settings": for_words if parameters.takes_words else {},
    }


def _run(operation: Operation, arguments: dict[str, Any], as_json: bool, *, asks: bool) -> None:
    with progress_bars() as progress, closing(Session(actor="cli", progress=progress)) as session:
        if not arguments.get("dry_run"):  # Its warnings go to the terminal.
            with suppress(EngramError, OSError):  # `health` and `config` must run even so.
                log_to(session.logs_dir)
        if asks and not _confirm_erasure(operation, session, arguments):
            raise click.exceptions.Exit(1)
        result = operation(session, arguments)
    if operation.name == "health":
        from engram.interfaces.setup.connections import with_hosts

        result = with_hosts(result, session.data_dir)
    views.show(result, as_json)
    if not as_json and (confirmation := help_texts.CONFIRMATIONS.get(operation.command)):
        click.echo(confirmation.format(result))
    if getattr(result, "ok", True) is False:
        click.get_current_context().exit(1)


def _yes_option() -> click.Option:
    return click.Option(["--yes"], is_flag=True, help="Erase for good without showing the passages and asking")


def _confirm_erasure(forget: Operation, session: Session, arguments: dict[str, Any]) -> bool:
    if (forget.name == "forget" and not arguments["hard"]) or arguments.get("dry_run"):
        return True
    preview = forget(session, arguments | {"dry_run": True})
    if not preview.dry_run:  # A query that only lists candidates.
        return True
    click.echo("\n".join(views.lines(preview)).lstrip("\n"), err=True)
    return click.confirm("Erase for good?", err=True)
