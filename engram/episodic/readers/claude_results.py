"""What came of a call in Claude Code: its output, and whatever the user said about it.

Any command, page or server can print the host's own wording. So that counts only in the result of a tool for which the
host writes it, and only if the record's flags agree.
"""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from engram.episodic.readers import values
from engram.episodic.readers.markup import inside

QUESTION = "AskUserQuestion"
_LAUNCHED = ("Async agent launched",)
# Results that only say that a call went well.
_ACKNOWLEDGEMENTS = {
    "Agent": _LAUNCHED,
    "Bash": ("(Bash completed with no output)", "Command running in background with ID"),
    "Edit": ("The file /",),
    "EnterPlanMode": ("Entered plan mode",),
    "MultiEdit": ("Applied ",),
    "Task": _LAUNCHED,
    "TodoWrite": ("Todos have been modified",),
    "Write": ("File created successfully", "The file /"),
}
# Versions that flag a denial nowhere have only their wording.
_DENIALS = (
    "The user doesn't want to",
    "Permission for this tool use was denied",
    "Permission to use ",
    "Claude requested permissions to",
    "This command requires approval",
    "[Request interrupted",
)
_REASON = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\. "
    r"[^\n]*?(?:the user said|reason for the rejection):\s*(.+?)(?:\n\nNote: .*)?\Z",
    re.S,
)
_ANSWERS = re.compile(r'[^"]*(".+)\. You can now continue', re.S)


class _Details(Struct):
    """The host's own account of a call that ran."""

    stdout: Any = None
    answers: dict[str, Any] = {}
    annotations: dict[str, dict[str, Any]] = {}


_DETAILS = msgspec.json.Decoder(_Details | str | None)


class Result(Struct, gc=False):
    tool: str | None  # None if its call is not in the file.
    text: str
    is_error: bool
    details: msgspec.Raw  # Often larger than all the rest, so parsed only when needed.
    denial: str | None
    was_allowed: bool
    feedback: str | None

    def is_declined(self) -> bool:
        if self.denial == "user-rejected":
            return True
        if not self.is_error or self.was_allowed or not self.text.startswith(_DENIALS):
            return False
        details = self._details()
        if self.denial or details == "User rejected tool use":
            return True
        # A server words its errors as it likes.
        return not (isinstance(details, _Details) or (self.tool or "").startswith("mcp__"))

    def reason(self) -> str:
        """What the user typed when declining it. For a question, the host fills that place itself."""
        if self.tool == QUESTION or not (self.tool or self.denial):
            return ""
        return self.feedback or (found[1] if (found := _REASON.match(self.text)) else "")

    def answers(self) -> str:
        if self.is_error or self.tool not in (QUESTION, None):
            return ""
        if isinstance(details := self._details(), _Details) and details.answers:
            return values.answers((question, _with_notes(details, question)) for question in details.answers)
        return found[1] if self.tool and (found := _ANSWERS.match(self.text)) else ""

    def is_acknowledgement(self) -> bool:
        if self.is_error or not self.text.startswith(_ACKNOWLEDGEMENTS.get(self.tool or "", ())):
            return False
        return not (self.tool == "Bash" and isinstance(details := self._details(), _Details) and details.stdout)

    def output(self) -> str:
        """Without the bookkeeping that the host puts around it."""
        text = self.text
        if text.startswith("<tool_use_error>") and self.is_error:
            return inside(text, "tool_use_error") or text
        if text.startswith("<persisted-output>"):
            return inside(text, "persisted-output") or text
        if self.tool in ("TaskOutput", "BashOutput") and text.startswith(("<retrieval_status>", "<status>")):
            return "\n".join(filter(None, (inside(text, stream) for stream in ("output", "stdout", "stderr"))))
        if self.tool in ("Agent", "Task") and text.endswith("</usage>"):
            return text.rpartition("<usage>")[0].partition("\nagentId: ")[0].strip()
        return text

    def _details(self) -> _Details | str | None:
        with suppress(ValueError, RecursionError):
            details: _Details | str | None = _DETAILS.decode(self.details)
            return details
        return None


def _with_notes(details: _Details, question: str) -> list[str]:
    """An answer in the user's own words is there twice."""
    said = values.texts(details.answers[question]) + values.texts(details.annotations.get(question, {}).get("notes"))
    return list(dict.fromkeys(map(str.strip, said)))
