"""Messages as they will be stored: redacted, clipped, and joined with their results."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from engram.core import ids, times
from engram.core.redaction import redact, redact_printed
from engram.episodic.events import DECLINED, HostConversation, HostMessage, Origin, Role, ToolResult

if TYPE_CHECKING:
    from engram.episodic.work.actions import Work
    from engram.episodic.work.refs import Ref

LONGEST_MESSAGE = 1_000_000
_EARLIEST = -3e10  # Seconds: about the year 1000.
_CALL_CHARACTERS = 400
_RESULT_CHARACTERS = 300
_ERROR_CHARACTERS = 1500
_SUMMARY_CHARACTERS = 2000
_TESTS_PASSED = re.compile(r"\b(?:0 fail(?:ed|ures)?|fail 0|[1-9]\d* pass(?:ed|ing))\b|\nok +\t|\nOK\b")
_CHECK_FAILED = re.compile(
    r"\n[ =]*(?:(?:Tests|Test Files|Test Suites|Errors):? +|Found )?[1-9]\d* (?:fail|error)"
    r"|\n(?:--- | )?FAIL|, [1-9]\d* (?:failed|errors?) in |; [1-9]\d* failed;|error TS\d"
)
_OPENING_CHARACTERS = 150
# A command can fail inside a pipeline that reports success.
_FAILURE = re.compile(r"\n(?:Traceback \(most|panic: |fatal: |FAIL|npm (?:ERR!|error)|error(?:\[[\w-]+\])?: )")
_LINE_NUMBER = re.compile(r"\n *\d+[→\t]")
_PRIVATE_TAG = re.compile(r"<[\s/]*(?i:private)")
_LEAD_IN = 200  # Characters that redaction must see before a line, where the label of a secret in it may be.


class Stored(NamedTuple):
    """A message that is in the record already."""

    row: int
    text: str
    result_at: int | None
    failed: bool
    role: Role
    tool: str | None
    origin: Origin | None
    source: int | None
    line: int | None
    is_outdated: bool  # An earlier version of the readers read it.

    def lacks(self, text: str, result_at: int | None) -> bool:
        """Whether a copy says anything new. One that was cut short doesn't."""
        return not self.text.startswith(text) or (self.result_at is None and result_at is not None)


class Entry(Struct, gc=False):
    message: HostMessage
    conversation: HostConversation  # The message's.
    text: str
    source: int | None
    line: int | None
    result_at: int | None = None
    failed: bool = False
    work: "Work | None" = None
    branch: str | None = None
    remote: str | None = None
    made_by: str | None = None  # The id of the call that wrote this text.
    refs: "Sequence[Ref]" = ()  # What it is the text of.

    @classmethod
    def of(cls, message: HostMessage, source: int | None = None, line: int | None = None) -> "Entry":
        if not _EARLIEST < message.time < times.LATEST:  # It could not be shown. Readers give 0 for an unknown time.
            message.time = 0
        message.time = times.clamp_future(message.time)
        text = _clip(message.text, _CALL_CHARACTERS if message.tool else LONGEST_MESSAGE)
        return cls(message, message.conversation, text, source, line)

    def contradicts(self, text: str, source: int | None) -> bool:
        """Whether another file says something else under this message's id. Within a file, that is a correction."""
        is_copy = text.startswith(self.text) or self.text.startswith(text)
        return not (is_copy or self.message.tool or source == self.source)

    def variant(self, uid: str) -> str:
        """Its id if it contradicts the message `uid`."""
        return ids.derived(uid, self.text)

    def replaces(self, stored: Stored) -> bool:
        if self.result_at is None and stored.result_at is not None and self.text == stored.text[: stored.result_at]:
            return False  # Its result is still to come.
        if self.source == stored.source:
            is_final = self.message.corrects or stored.is_outdated
        else:  # The file may have been moved.
            is_cut_short = self.text != stored.text and stored.text.startswith(self.text) and not self.message.tool
            is_final = stored.is_outdated and self.line == stored.line and not is_cut_short
        if not is_final:
            return stored.lacks(self.text, self.result_at)
        read = self.text, self.result_at, self.failed, self.message.role, self.message.origin
        return read != (stored.text, stored.result_at, stored.failed, stored.role, stored.origin)

    def answer(self, result: ToolResult) -> None:
        self.text, self.result_at, self.failed = answered(self.text[: self.result_at], self.message.tool, result)


def answered(call: str, tool: str | None, result: ToolResult) -> tuple[str, int, bool]:
    """A call's text with its result, where that begins, and whether the call failed."""
    failed = result.failed or (tool == "Bash" and has_error(result.text))
    text = _opening(result.text) if tool == "Read" and not failed else result.text
    output = text and _clip(redact_printed(text, call), _ERROR_CHARACTERS if failed else _RESULT_CHARACTERS)
    return f"{call}\n→ {output}" if output else call, len(call), failed


@lru_cache(1)  # It is asked twice, for the call and for its runs.
def has_error(output: str) -> bool:
    """What a test suite logged before it passed is none."""
    if not _FAILURE.search(text := f"\n{output}"):
        return False
    passed = [*_TESTS_PASSED.finditer(text, max(0, len(text) - _SUMMARY_CHARACTERS))]
    return not passed or bool(_CHECK_FAILED.search(text) or _FAILURE.search(text, passed[-1].end()))


def was_declined(call: str) -> bool:
    return call.endswith(f"\n→ {DECLINED}")


def _opening(listing: str) -> str:
    """A file's first lines tell what it is, and its last tell nothing. They are cut whole, and lose their numbers."""
    end = listing.find("\n", _OPENING_CHARACTERS)
    return _LINE_NUMBER.sub("\n", f"\n{listing if end < 0 else listing[:end]}").strip()


def _clip(text: str, most: int) -> str:
    """Keep both ends: output begins with what was tried and ends with how it went."""
    # Redaction comes before the last cut, since half a secret is no longer recognised.
    text = text.replace("\0", "")
    head, tail = "", ""
    if len(text) > 2 * most and (ends := _generous_ends(text, most)):
        head, tail = redact(ends[0]), redact(ends[1])[_LEAD_IN:].partition("\n")[2]
    if len(head) < most * 2 // 3 or len(tail) <= most // 3:
        head = tail = redact(text)
        if len(head) <= most:
            return head
    return f"{head[: most * 2 // 3]} […] {tail[-most // 3 :]}"


def _generous_ends(text: str, least: int) -> tuple[str, str] | None:
    """The first and the last lines, if the middle has no bearing on what is secret in them."""
    head_end = text.find("\n", least)
    tail_start = text.rfind("\n", 0, -least) - _LEAD_IN
    if not 0 < head_end < tail_start or "PRIVATE KEY" in text or _PRIVATE_TAG.search(text):
        return None
    return text[:head_end], text[tail_start:]
