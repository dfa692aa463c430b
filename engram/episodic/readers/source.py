"""What a reader reads from. Most often that is a file of lines, from where the last sync stopped."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, TypeVar

import msgspec

LONGEST_LINE = 64 * 2**20
_FINGERPRINTED_BYTES = 4096
_BYTES_AHEAD = 2**18
_SAMPLED_LINES = 50
_MOST_PROBLEMS = 100
_REPAIRABLE = re.compile(rb"\xef\xbb\xbf|\\u[dD]")  # A byte-order mark, or half of a surrogate pair.
_PROSE = re.compile(rb"\w \w+ \w+ \w|[\x80-\xff]{12}|(?:\\u\w{4}){4}")  # Four words, or letters of another script.

Record = TypeVar("Record")
Context = TypeVar("Context", bound=msgspec.Struct)


class Problem(msgspec.Struct):
    path: str
    line: int | None
    message: str


class Unreadable(Exception):
    """A file that will be no better at the next sync, unless it changes."""


class NoTranscript(Unreadable):
    """A file that no reader recognises."""


class Bookmark(NamedTuple):
    offset: int = 0
    line: int = 0
    fingerprint: str = ""
    context: bytes = b""  # What the reader knew at the offset.


class Source:
    def __init__(self, path: str, problems: list[Problem]) -> None:
        self.path = path
        self.offset = 0
        self.misfits: list[int | str] = []  # The lines or rows that are whole, but not as the reader expects.
        self.is_read_again = False  # Only then need a reader say which records it has `Seen`.
        self._problems = problems
        self._broken_records = 0

    @property
    def line(self) -> int | None:
        return None

    def bookmark(self) -> Bookmark:
        return Bookmark()

    def sample(self) -> Iterator[dict[str, Any]]:
        """The first few records, by which a format is recognised."""
        raise NotImplementedError

    def records(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
        raise NotImplementedError

    def context(self, kind: type[Context]) -> Context:
        """Where a reader keeps what earlier records told it, so that the next sync can go on without them."""
        return kind()

    def rewind(self) -> None:
        """For a format that makes sense only as a whole."""

    def has_prose(self) -> bool:
        """Whether the record being read may say something. Hosts add kinds of bookkeeping in most releases."""
        return True

    def report(self, message: str) -> None:
        self._broken_records += 1
        if self._broken_records <= _MOST_PROBLEMS:
            self._problems.append(Problem(self.path, self.line, message))
        elif self._broken_records == _MOST_PROBLEMS + 1:
            self._problems.append(Problem(self.path, self.line, "More is broken, from here on"))

    def decode(self, decoder: msgspec.json.Decoder[Record], data: bytes | bytearray, name: str) -> Record | None:
        try:
            return decoded(decoder, data)
        except (ValueError, RecursionError) as error:
            if isinstance(error, msgspec.ValidationError):
                self.misfits.append(self.line or name)
            self.report(_explain(error, name))
            return None

    def converted(self, kind: type[Record], value: object, name: str) -> Record | None:
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            self.misfits.append(name)
            self.report(_explain(error, name))
            return None


class Lines(Source):
    def __init__(self, path: str, file: BinaryIO, bookmark: Bookmark, problems: list[Problem]) -> None:
        super().__init__(path, problems)
        self._file = file
        if not bookmark.offset or self._fingerprint(bookmark.offset) != bookmark.fingerprint:
            bookmark = Bookmark()  # It was rewritten.
        self.offset = bookmark.offset
        self._lines_done = bookmark.line
        self._current = b""
        self._context: object = None
        self._context_at_offset = bookmark.context

    @property
    def line(self) -> int:
        """The number of the line being read."""
        return self._lines_done + 1

    def bookmark(self) -> Bookmark:
        """The start of the line being read, which may not be wholly stored yet."""
        return Bookmark(self.offset, self._lines_done, self._fingerprint(self.offset), self._context_at_offset)

    def context(self, kind: type[Context]) -> Context:
        self._context = context = msgspec.json.decode(self._context_at_offset or b"{}", type=kind)
        return context

    def sample(self) -> Iterator[dict[str, Any]]:
        for line in self._first_lines():
            try:
                record = json.loads(line.decode("utf-8-sig", "replace"))
            except (ValueError, RecursionError):
                continue
            if isinstance(record, dict):
                yield record

    def rewind(self) -> None:
        self.offset = self._lines_done = 0

    def has_prose(self) -> bool:
        return bool(_PROSE.search(self._current))

    def opening(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
        """The first few records, for a reader that goes on from a bookmark and needs to know how the file began."""
        for line in self._first_lines():
            with suppress(ValueError, RecursionError):
                yield decoder.decode(line)

    def is_blank_so_far(self) -> bool:
        """Whether the file holds nothing yet but the beginning of its first record."""
        self._file.seek(0)
        start = self._file.read(LONGEST_LINE // 64).removeprefix(codecs.BOM_UTF8).lstrip()
        if start and (self._file.read(1) or self.path.lower().endswith(".json")):
            return False  # A document on one line.
        return not start or (start.startswith(b"{") and not {*b"\r\n"} & {*start} and not start.endswith(b"}"))

    def records(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[Record]:
        """Each line from the bookmark on. A broken one is reported, unless it is the last and still being written."""
        self._file.seek(self.offset)
        for line, first_try in self._decoded_ahead(decoder):
            if (length := len(line)) == LONGEST_LINE:
                self.report(f"The line is longer than {LONGEST_LINE // 2**20} MB")
                while line and not line.endswith(b"\n"):
                    line = self._file.readline(LONGEST_LINE)
                    length += len(line)
            elif not isinstance(first_try, Exception):
                self._current = line
                yield first_try
            elif not line.isspace() and (record := self._repaired(decoder, line, first_try)) is not None:
                self._current = line
                yield record
            if not line.endswith(b"\n"):
                return
            self.offset += length
            self._lines_done += 1
            if self._context:
                self._context_at_offset = msgspec.json.encode(self._context)

    def _first_lines(self) -> Iterator[bytes]:
        self._file.seek(0)
        lines = islice(filter(bytes.strip, iter(lambda: self._file.readline(LONGEST_LINE), b"")), _SAMPLED_LINES)
        return (line for line in lines if len(line) < LONGEST_LINE)

    def _decoded_ahead(self, decoder: msgspec.json.Decoder[Record]) -> Iterator[tuple[bytes, Record | Exception]]:
        """To decode many and then read them is quicker than by turns. A line that is too long ends its run."""
        run: list[tuple[bytes, Record | Exception]] = []
        size = 0
        while line := self._file.readline(LONGEST_LINE):
            try:
                run.append((line, decoder.decode(line)))
            except (ValueError, RecursionError) as error:
                run.append((line, error.with_traceback(None)))
            if (size := size + len(line)) > _BYTES_AHEAD:
                yield from run
                run, size = [], 0
        yield from run

    def _repaired(self, decoder: msgspec.json.Decoder[Record], line: bytes, error: Exception) -> Record | None:
        # The second, lenient reading takes most of a broken line's time. Unless it can repair it, it only explains.
        is_quick = self._broken_records > _MOST_PROBLEMS and not _REPAIRABLE.search(line)
        try:
            if not is_quick:
                return _leniently_decoded(decoder, line)
        except (ValueError, RecursionError) as clearer:
            error = clearer
        if is_misfit := isinstance(error, msgspec.ValidationError):
            self.misfits.append(self.line)
        if (is_misfit or line.endswith(b"\n")) and not is_quick and line.removeprefix(codecs.BOM_UTF8).strip():
            self.report(_explain(error, "The line"))
        return None

    def _fingerprint(self, offset: int) -> str:
        position = self._file.tell()
        digest = blake2b(digest_size=8)
        for start in (0, max(0, offset - _FINGERPRINTED_BYTES)) if offset else ():
            self._file.seek(start)
            digest.update(self._file.read(min(offset, _FINGERPRINTED_BYTES)))
        self._file.seek(position)
        return digest.hexdigest()


def decoded(decoder: msgspec.json.Decoder[Record], data: bytes | bytearray) -> Record:
    try:
        return decoder.decode(data)
    except ValueError:
        return _leniently_decoded(decoder, data)


def _leniently_decoded(decoder: msgspec.json.Decoder[Record], data: bytes | bytearray) -> Record:
    """JavaScript hosts cut strings between the halves of a surrogate pair, which only a lenient parser accepts."""
    repaired = json.dumps(json.loads(data.decode("utf-8-sig")), ensure_ascii=False)
    return decoder.decode(repaired.encode(errors="replace"))


def _explain(error: Exception, name: str) -> str:
    match error:
        case UnicodeDecodeError():
            return f"{name} is not UTF-8: save the file as UTF-8"
        case json.JSONDecodeError():
            return f"{name} is not JSON: {error.msg} at column {error.colno}"
        case RecursionError():
            return f"{name} is nested too deeply"
    return f"{name} is not as expected: {error}"
