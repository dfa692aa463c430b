"""A command for each operation, built from its declaration when it is asked for."""

import os
from typing import Any

import click

from engram.interfaces.cli import help_texts, standalone
from engram.interfaces.cli.contents import COMMANDS

_LONGEST_SUMMARY = 200


class _Commands(click.Group):
    """The commands that begin with `words`. `engram projects` is both a command and a group."""

    def __init__(self, words: tuple[str, ...], **settings: Any) -> None:
        super().__init__(words[-1] if words else "engram", **settings)
        self._words = words

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_next_words(self._words)})

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self._describe(ctx, formatter, "Commands", self.list_commands(ctx))

    def _describe(self, ctx: click.Context, formatter: click.HelpFormatter, title: str, names: list[str]) -> None:
        commands = [(name, command) for name in names if (command := self._to_describe(ctx, name))]
        with formatter.section(title):
            formatter.write_dl([(f"{name:11}", it.get_short_help_str(_LONGEST_SUMMARY)) for name, it in commands])

    def _to_describe(self, ctx: click.Context, name: str) -> click.Command | None:
        """Without importing its operation."""
        entry = COMMANDS.get((*self._words, name))
        return click.Command(name, help=entry.summary) if entry else self.get_command(ctx, name)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        words = (*self._words, cmd_name)
        own = _command_settings(words) if words in COMMANDS else {}
        if isinstance(group := self.commands.get(cmd_name), click.Group):  # Of standalone commands.
            return _Commands(
                words, commands=group.commands, help=group.help, subcommand_metavar=group.subcommand_metavar
            )
        if _next_words(words):
            own = own or {"help": help_texts.GROUPS[cmd_name]}
            return _Commands(words, invoke_without_command="callback" in own, **own)
        return click.Command(cmd_name, **own) if own else self.commands.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click's own suggestions know only the standalone commands."""
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0], names, n=2)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {' or '.join(near)}?" if near else ""))
        return super().resolve_command(ctx, args)


class _Root(_Commands):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Every other interface calls it `recall`."""
        return super().resolve_command(ctx, ["search", *args[1:]] if args[0] == "recall" else args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in help_texts.SECTIONS.items():
            self._describe(ctx, formatter, title, names.split())
        placed = " ".join([*help_texts.SECTIONS.values(), *help_texts.FURTHER_SECTIONS.values()]).split()
        rest = " ".join(name for name in self.list_commands(ctx) if name not in placed)
        for title, names in (help_texts.FURTHER_SECTIONS | {help_texts.THE_REST: rest}).items():
            from textwrap import wrap

            with formatter.section(title):
                rows = wrap(", ".join(names.split()), formatter.width - 2, break_on_hyphens=False)
                formatter.write("".join(f"  {row}\n" for row in rows))


def _next_words(words: tuple[str, ...]) -> list[str]:
    return [command[len(words)] for command in COMMANDS if command[: len(words)] == words and command != words]


def _command_settings(words: tuple[str, ...]) -> dict[str, Any]:
    from engram.interfaces.cli.operation_command import click_settings

    return click_settings(COMMANDS[words].operation())


def preload(arguments: list[str]) -> None:
    """Import the command that these arguments begin with."""
    for words in COMMANDS:
        if tuple(arguments[: len(words)]) == words:
            _command_settings(words)


root = _Root(
    (),
    commands=standalone.COMMANDS,
    help="Local-first memory for coding agents. Begin with `engram start`.",
    epilog="`engram COMMAND --help` tells more. Every command that reports takes --json.",
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 120,
        "color": False if os.environ.get("NO_COLOR") else None,
    },
)
click.version_option(package_name="engram")(root)
