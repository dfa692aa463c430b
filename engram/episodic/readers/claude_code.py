"""Claude Code's transcripts, from 1.0 on. Most of a file is envelopes and copies, which the decoder skips unparsed."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engram.episodic.events import (
    DECLINED,
    Call,
    Event,
    HostConversation,
    HostMessage,
    Origin,
    Role,
    Seen,
    Title,
    ToolResult,
    Unknown,
)
from engram.episodic.readers import claude_tools
from engram.episodic.readers.claude_results import Result
from engram.episodic.readers.markup import (
    ENGRAM_TAG,
    MANAGER_TAG,
    cleaned,
    inside,
    is_managed,
    without_elements,
)
from engram.episodic.readers.source import Lines

HOST = "claude-code"

_HOST_MARKUP = re.compile(
    r"<(system-reminder|command-(?:name|message|args|contents)|local-command-(?:stdout|stderr|caveat)"
    r"|task-notification|ide_(?:opened_file|selection|diagnostics)|user-prompt-submit-hook|session-start-hook"
    rf"|teammate-message|{ENGRAM_TAG})[ >]"
)
_MANAGER_MARKUP = re.compile(f"<({MANAGER_TAG})>")
_AFTER_NOTIFICATION = re.compile(r"(</task-notification>)\n.*\.output$", re.M)  # Where the task wrote its output.
_IMAGE_PLACEHOLDER = re.compile(r"\[Image(?: #\d+|: [^\]\n]{1,300})\] ?")
# These steer Claude Code itself: their arguments are not said to the assistant.
_HOST_COMMANDS = {"/add-dir", "/config", "/effort", "/mcp", "/model", "/permissions", "/plugin", "/rename", "/resume"}
_NOT_TYPED = ("[Request interrupted", "Tool loaded.", "Caveat: The messages below were generated")
_AFTER_RECAP = re.compile(r"\n(?:If you need specific details from before|(?:Please c|C)ontinue the conversation from)")
# How a program starts it. An IDE and the desktop app use the SDK too, but name themselves.
_HEADLESS = {"sdk-cli", "sdk-py", "sdk-ts", "mcp", "claude-code-github-action"}
# Where claude-mem has a model retell the user's other conversations.
_OBSERVER_FOLDER = re.compile(r"claude-mem[^/\\]*[/\\]observer-sessions(?:[/\\]|\Z)")
# These say nothing, or what another record says too.
_BOOKKEEPING = set(
    "agent-name ai-title api-request api-request-blob api-request-shape attachment call-started custom-title"
    " file-history-snapshot last-prompt queue-operation summary system worktree-state".split()
)
_BLOCKS = {"text", "tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"}


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[_Block] | dict[str, Any] | None" = None
    is_error: bool | None = None


class _Message(Struct, gc=False):
    content: str | list[_Block] | None = None


class _Attachment(Struct, rename="camel"):
    type: str = ""
    command_mode: str = ""
    prompt: str | list[_Block] | None = None


class _Origin(Struct):
    kind: str = "human"


class _Permission(Struct):
    decision: str | None = None


class _Progress(Struct, rename="camel", gc=False):
    """For a subagent, its record as its parent's transcript relays it."""

    agent_id: Any = None
    message: msgspec.Raw = msgspec.Raw()


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: datetime | None = None
    cwd: str | None = None
    git_branch: str | None = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    origin: _Origin | str | None = None
    prompt_source: str | None = None
    entrypoint: str | None = None
    tool_use_result: msgspec.Raw = msgspec.Raw(b"null")
    tool_denial_kind: str | None = None
    permission_decision: _Permission | str | None = None
    user_feedback: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    plan_content: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    data: _Progress | list[Any] | str | float | bool | None = None


class _Session(Struct, omit_defaults=True):
    calls: dict[str, str] = {}  # The tool of each that awaits its result.
    is_managed: bool = False


_ALLOWED = _Permission("accept")
_RECORDS = msgspec.json.Decoder(_Record)
_MAKES_SOMETHING = re.compile(rb'"name": ?"(?:Edit"|MultiEdit"|Write"|Bash".*?(?:git commit|gh (?:pr|issue) create))')


def recognises(record: dict[str, Any]) -> bool:
    is_qwens = "systemPayload" in record or (isinstance(said := record.get("message"), dict) and "parts" in said)
    return "type" in record and not is_qwens and bool(record.keys() & {"sessionId", "leafUuid", "isSnapshotUpdate"})


def read(source: Lines) -> Iterator[Event]:
    session, warm_ups = source.context(_Session), _WarmUps()
    for record in source.opening(_RECORDS) if source.offset else ():
        warm_ups.include(record)  # An earlier sync may have stopped in the middle of one.
    for record in source.records(_RECORDS):
        if record.type == "progress":
            if isinstance(record.data, _Progress) and record.data.agent_id:
                yield from _relayed(source, session, record, record.data)
            continue
        if record.type in ("user", "assistant") and isinstance(record.message, _Message):
            blocks = _blocks(record.message.content)
        elif (queued := record.attachment) and queued.type == "queued_command" and queued.command_mode == "prompt":
            blocks = _blocks(queued.prompt)
        else:
            if title := record.custom_title or record.ai_title:
                yield Title(HOST, title, conversation=record.session_id)
            elif record.type == "summary" and record.summary:
                yield Title(HOST, record.summary, key=record.leaf_uuid)
            elif record.type not in _BOOKKEEPING and source.has_prose():
                yield Unknown(f'record "{record.type}"')
            continue
        if not (record.uuid and record.session_id and record.timestamp):
            source.report("The message lacks its uuid, sessionId or timestamp")
            yield Unknown("record with other fields")
        elif not (record.is_sidechain and warm_ups.include(record)):
            reading = _Reading(session, record, record.uuid, record.session_id, record.timestamp.timestamp())
            if source.is_read_again:
                yield reading.seen()
            yield from reading.events(blocks)


def _relayed(source: Lines, session: _Session, record: _Record, progress: _Progress) -> Iterator[Event]:
    """A subagent's edits and commits, where its own transcript is missing."""
    data = bytes(progress.message)
    if not (_MAKES_SOMETHING.search(data) or any(call.encode() in data for call in session.calls)):
        return
    try:
        own = _RECORDS.decode(data)
    except (ValueError, RecursionError):
        return  # The progress of something else.
    path, name = source.path, f"agent-{progress.agent_id}.jsonl"
    places = f"{path.removesuffix('.jsonl')}/subagents/{name}", f"{os.path.dirname(path)}/{name}"  # noqa: PTH120
    if isinstance(own.message, _Message) and own.uuid and own.timestamp and record.session_id:
        blocks = [it for it in _blocks(own.message.content) if it.type == "tool_use" or it.tool_use_id in session.calls]
        if own.type == "user" or not any(map(os.path.exists, places)):
            own.is_sidechain, own.agent_id = True, str(progress.agent_id)
            own.cwd, own.git_branch = record.cwd, record.git_branch
            reading = _Reading(session, own, own.uuid, record.session_id, own.timestamp.timestamp())
            yield reading.seen()
            yield from reading.events(blocks)


class _WarmUps:
    """The mock conversations with which the host primes its subagents."""

    def __init__(self) -> None:
        self._uuids: set[str] = set()

    def include(self, record: _Record) -> bool:
        if not (record.is_sidechain and record.uuid and isinstance(record.message, _Message)):
            return False
        blocks = _blocks(record.message.content)
        if record.parent_uuid in self._uuids or _text(blocks) == "Warmup":
            self._uuids.add(record.uuid)
            return True
        # Some versions save no subagent's prompt. There a warm-up is a reply to nothing, which calls no tool.
        return record.type == "assistant" and not record.parent_uuid and all(block.type == "text" for block in blocks)


class _Reading:
    """The events in one record."""

    def __init__(self, session: _Session, record: _Record, uuid: str, session_id: str, time: float) -> None:
        self._session = session
        self._record = record
        self._uuid = uuid
        self._time = time
        self._branch = "" if record.git_branch == "HEAD" else record.git_branch
        agent = (record.agent_id or "sidechain") if record.is_sidechain else None
        self._conversation = _conversation(session_id, agent, record.cwd, bool(record.git_branch))

    def seen(self) -> Seen:
        return Seen(self._conversation, self._time)

    def events(self, blocks: list[_Block]) -> Iterable[Event]:
        if (folder := self._record.cwd) and "claude-mem" in folder and _OBSERVER_FOLDER.search(folder):
            return ()
        return self._by_assistant(blocks) if self._record.type == "assistant" else self._by_user(blocks)

    def _message(self, key: str, role: Role, text: str, origin: Origin | None = None) -> HostMessage:
        return HostMessage(
            self._conversation, key, role, text, self._time, self._uuid, origin=origin, branch=self._branch
        )

    def _by_assistant(self, blocks: list[_Block]) -> Iterator[Event]:
        text = (written := _text(blocks)) and _clean(written)
        if text and text != "No response requested." and not self._record.is_api_error_message:
            yield self._message(self._uuid, "assistant", text)
        for block in blocks:
            if block.type == "tool_use" and isinstance(block.input, dict):
                self._session.calls[block.id] = block.name
                yield from self._call(block.id or self._uuid, block.name, block.input)
            elif block.type not in _BLOCKS:
                yield Unknown(f'block "{block.type}"')

    def _by_user(self, blocks: list[_Block]) -> Iterator[Event]:
        for block in blocks:
            if block.type == "tool_result":
                yield from self._result(block)
            elif block.type not in _BLOCKS:
                yield Unknown(f'block "{block.type}"')
        if not (text := _text(blocks).strip()):
            return
        if self._record.is_compact_summary and (recap := _recap(text)):
            yield self._message(self._uuid, "assistant", recap, "recap")
        if not self._is_prompt():
            return
        self._session.is_managed |= is_managed(text)
        if plan := _clean(self._record.plan_content or ""):
            yield self._message(self._uuid, "user", plan, "plan")
        elif text.startswith("<bash-input>"):
            yield from self._call(self._uuid, "Bash", {"command": inside(text, "bash-input") or ""})
        elif text.startswith("<bash-stdout>"):
            output = "\n".join(
                _unescaped(it) for it in (inside(text, "bash-stdout"), inside(text, "bash-stderr")) if it
            )
            yield ToolResult(HOST, self._record.parent_uuid or "", _clean(output), failed=False, has_status=False)
        elif (command := inside(text, "command-name")) and command in claude_tools.DREAM_COMMANDS:
            yield from claude_tools.dreaming(self._conversation, self._uuid, self._time, command)
        elif typed := _typed(text):
            yield self._message(self._uuid, "user", typed, self._origin())

    def _is_prompt(self) -> bool:
        record = self._record
        if record.is_meta or record.is_sidechain or record.is_compact_summary:
            return False
        origin = record.origin.kind if isinstance(record.origin, _Origin) else "human"
        return bool(record.plan_content) or (origin == "human" and record.prompt_source != "system")

    def _origin(self) -> Origin | None:
        record = self._record
        if isinstance(record.origin, _Origin) or record.prompt_source == "typed" or self._session.is_managed:
            return None
        is_headless = record.entrypoint in _HEADLESS if record.entrypoint else record.prompt_source == "sdk"
        return "program" if is_headless else None

    def _call(self, key: str, tool: str, arguments: dict[str, Any]) -> Iterator[Event]:
        if claude_tools.is_engram(tool, arguments):
            yield from claude_tools.dreaming(self._conversation, key, self._time, f"{tool} {arguments.get('command')}")
            return  # A result is stored only with its call, so this drops both.
        if tool == "ExitPlanMode" and isinstance(plan := arguments.get("plan"), str) and plan.strip():
            yield self._message(f"{key}/plan", "assistant", _clean(plan), "plan")
            return
        call = self._message(key, "tool", f"{tool} {claude_tools.describe(arguments)}".strip())
        call.tool, call.call = tool, Call(tool, arguments, self._conversation.folder or "")
        call.files, call.changes_files = claude_tools.files(arguments), tool in claude_tools.EDITORS
        yield call

    def _result(self, block: _Block) -> Iterator[Event]:
        record, call = self._record, block.tool_use_id
        was_allowed = record.permission_decision == _ALLOWED
        flags = record.tool_use_result, record.tool_denial_kind, was_allowed, record.user_feedback
        text = _clean(_text(_blocks(block.content)))
        result = Result(self._session.calls.pop(call, None), text, bool(block.is_error), *flags)
        if result.is_declined():
            yield ToolResult(HOST, call, DECLINED, failed=False)
            yield from self._reply(call, result.reason())
        elif answers := result.answers():
            yield ToolResult(HOST, call, "", failed=False)
            yield from self._reply(call, answers, "answer")
        else:
            is_plain = result.is_acknowledgement()
            is_running = is_plain and text.startswith("Command running")
            yield ToolResult(HOST, call, "" if is_plain else result.output(), result.is_error, not is_running)

    def _reply(self, call: str, said: str, origin: Origin | None = None) -> Iterator[HostMessage]:
        if text := _clean(said):
            yield replace(self._message(f"{call}/reply", "user", text, origin), part_of=call)


@lru_cache(64)
def _conversation(session: str, agent: str | None, folder: str | None, in_repository: bool) -> HostConversation:
    """One object for all its records, since it is a key many times over."""
    name, parent = (f"{session}/{agent}", session) if agent else (session, None)
    return HostConversation(HOST, name, parent, folder, in_repository)


def _blocks(content: object) -> list[_Block]:
    return content if isinstance(content, list) else [_Block("text", content)] if isinstance(content, str) else []


def _text(blocks: list[_Block]) -> str:
    if len(blocks) == 1:  # Nearly always.
        return blocks[0].text if blocks[0].type == "text" else ""
    return "\n\n".join([block.text for block in blocks if block.type == "text"])


def _clean(text: str) -> str:
    return cleaned(text, _HOST_MARKUP)


def _recap(text: str) -> str:
    """Without the host's words around it, and the model's draft before it."""
    if text.startswith("This session is being continued"):
        text = text.partition("\n")[2]
    _, is_marked, summary = f"\n{text}".partition("\nSummary:\n")
    return _clean(_AFTER_RECAP.split(summary if is_marked else text.rpartition("</analysis>")[2])[0])


def _unescaped(output: str) -> str:
    """Early versions escape nothing, which an angle bracket shows."""
    if "<" in output or ">" in output:
        return output
    return output.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _typed(text: str) -> str:
    """What the person wrote, out of a message that the host may have wrapped or added to."""
    text = without_elements(_AFTER_NOTIFICATION.sub(r"\1", text), _MANAGER_MARKUP)
    if text.startswith(("<command-name>", "<command-message>")):
        command, arguments = inside(text, "command-name") or "", inside(text, "command-args")
        return f"{command} {arguments}".strip() if arguments and command not in _HOST_COMMANDS else ""
    text = _IMAGE_PLACEHOLDER.sub("", _clean(text))
    return text.partition("\n")[2].strip() if text.startswith(_NOT_TYPED) else text
