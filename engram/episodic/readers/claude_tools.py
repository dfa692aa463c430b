"""What is worth keeping of the calls that Claude Code's tools make."""

import re
from collections.abc import Iterator
from typing import Any

from engram.episodic.events import DREAM, HostConversation, HostMessage

EDITORS = {"Edit", "MultiEdit", "NotebookEdit", "Write"}

_LEADING_ARGUMENTS = ("file_path", "notebook_path", "command", "pattern", "url", "query", "description")
_UNINFORMATIVE_ARGUMENTS = {"activeForm", "id", "model", "old_string", "oldText", "output_mode", "priority", "status"}
_RUNS_ENGRAM = re.compile(
    r"(?:^|[;&|(]|\brun )[ \t]*(?:[\w=./~-]{1,200}[/ ]){0,4}?engram (?:search|show|recall|why|forget|dream)\b", re.M
)
DREAM_COMMANDS = "/engram:dream", "/engram-dream"
_DREAMS = re.compile(rf"dream[_ ](?:next|submit)\b|^(?:{'|'.join(DREAM_COMMANDS)})$")


def is_engram(tool: str, arguments: dict[str, Any]) -> bool:
    """Whether the call asks Engram, whose answers must not come back to it as history."""
    if tool.startswith("mcp__"):
        return "engram" in tool.split("__")[1].lower()
    command = str(arguments.get("command"))
    return "engram " in command and bool(_RUNS_ENGRAM.search(command))


def dreaming(conversation: HostConversation, key: str, time: float, call: str) -> Iterator[HostMessage]:
    """The sign that a dream is going on, if that is what this call to Engram, or this command, asks for."""
    if _DREAMS.search(call):
        yield HostMessage(conversation, f"{key}/dream", "tool", DREAM, time, tool=DREAM)


def files(arguments: dict[str, Any]) -> tuple[str, ...]:
    path = arguments.get("file_path") or arguments.get("notebook_path")
    return (path,) if path and isinstance(path, str) else ()


def describe(arguments: dict[str, Any]) -> str:
    """The call's text arguments, those that say most first."""
    leading = dict.fromkeys(filter(arguments.__contains__, _LEADING_ARGUMENTS))
    return "\n".join(_texts(leading | arguments, depth=4))


def _texts(value: dict[str, Any] | list[Any], depth: int) -> list[str]:
    texts = []
    for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if name in _UNINFORMATIVE_ARGUMENTS:
            continue
        if isinstance(inner, str):
            texts.append(inner)
        elif depth > 1 and isinstance(inner, (dict, list)):
            texts += _texts(inner, depth - 1)
    return texts
