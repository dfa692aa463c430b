"""Opens a file as what its first bytes say it is, and finds the reader for what is inside."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from engram.core import foreign_sqlite
from engram.episodic import readers
from engram.episodic.events import Event
from engram.episodic.readers import Kind, Reader
from engram.episodic.readers.documents import Document, WrappedExport
from engram.episodic.readers.source import Bookmark, Lines, NoTranscript, Problem, Source, Unreadable
from engram.episodic.readers.tables import Tables

LARGEST_COMPRESSED_CONTENT = 2 * 2**30
LARGEST_ZIP_CONTENT = 16 * 2**30
_DEEPEST_ZIP = 3
_BLOCK = 2**20
_ZSTANDARD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_SPEAKER = re.compile(rb'"(?:role|sender|author|from|type)"\s*:\s*"(?i:user|human|(assistant|model|gpt|gemini))"')
_MEMBER = re.compile(r"(?!__MACOSX/).*\.(?:jsonl?|ndjson|zip)", re.I)
_UNPACK = "The archive holds conversations that are not read from inside it: unpack it, and sync the folder"
_FORMATS = (
    "Not a transcript: Engram reads its hosts' own files, ChatGPT's and claude.ai's exports,"
    " and the plain format, which is UTF-8 with one JSON object a line"
)


class Transcript(NamedTuple):
    host: str
    source: Source
    events: Iterator[Event]


def transcripts_in(path: str, bookmark: Bookmark, problems: list[Problem]) -> Iterator[Transcript]:
    """Those in a file. Each must be read before the next is asked for."""
    with Path(path).open("rb", buffering=2**16) as file:
        header = file.read(32)
        if header.startswith(foreign_sqlite.HEADER):
            with closing(Tables(path, bookmark, problems)) as tables:
                yield _recognised(tables, readers.of_tables)
        elif header.startswith(b"PK\3\4"):
            yield from _zipped(path, file, problems)
        elif header.startswith((_ZSTANDARD, _GZIP)):
            yield from _compressed(path, file, header, problems)
        else:
            # In a file that changed without growing, an edit could be anywhere.
            has_grown = os.fstat(file.fileno()).st_size > bookmark.offset
            yield from _text(path, file, bookmark if has_grown else Bookmark(), problems)


def _recognised(source: Kind, candidates: Callable[[str], Iterator[Reader[Kind]]]) -> Transcript:
    for record in source.sample():
        for reader in candidates(source.path):
            if reader.recognises(record):
                return Transcript(reader.HOST, source, reader.read(source))
    raise NoTranscript(_FORMATS)


def _text(path: str, file: BinaryIO, bookmark: Bookmark, problems: list[Problem]) -> Iterator[Transcript]:
    lines = Lines(path, file, bookmark, problems)
    file.seek(0)
    start = file.read(512)
    if _is_tar(start):
        raise Unreadable(_UNPACK) if _has_dialogue(file) else NoTranscript(_FORMATS)
    is_list = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    try:
        if is_list and not path.lower().endswith((".jsonl", ".ndjson")):
            raise NoTranscript  # An export is one line, and may be gigabytes.
        transcript = _recognised(lines, readers.of_lines)
    except NoTranscript:
        if lines.is_blank_so_far():
            return
        transcript = _document(path, file, problems, readers.of_documents)
    yield transcript


def _document(
    path: str, file: IO[bytes], problems: list[Problem], candidates: Callable[[str], Iterator[Reader[Document]]]
) -> Transcript:
    try:
        return _recognised(Document(path, file, problems), candidates)
    except NoTranscript as error:
        with suppress(NoTranscript):
            return _recognised(WrappedExport(path, file, problems), readers.of_exports)
        raise Unreadable(str(error)) if _has_dialogue(file) else error from None


def _has_dialogue(file: IO[bytes]) -> bool:
    """A file in which a person and a model both speak is named, wherever it lies. Any other may be nobody's mistake."""
    file.seek(0)
    return len({bool(found[1]) for found in _SPEAKER.finditer(file.read(_BLOCK))}) == 2


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar"


def _compressed(path: str, file: BinaryIO, header: bytes, problems: list[Problem]) -> Iterator[Transcript]:
    import gzip
    import zlib
    from tempfile import TemporaryFile

    import zstandard

    file.seek(0)
    with TemporaryFile() as expanded:  # It has no name, and is gone when it is closed.
        stream = (
            gzip.GzipFile(fileobj=file)
            if header.startswith(_GZIP)
            else zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        )
        try:
            while block := stream.read(_BLOCK):
                if expanded.write(block) == expanded.tell() and _is_tar(block):
                    break  # Its start shows whether to name it.
                if expanded.tell() > LARGEST_COMPRESSED_CONTENT:
                    raise Unreadable(_too_large(LARGEST_COMPRESSED_CONTENT))
        except (zstandard.ZstdError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise Unreadable(f"The compressed file is damaged: {error}") from None
        yield from _text(path, expanded, Bookmark(), problems)


def _zipped(path: str, file: BinaryIO, problems: list[Problem]) -> Iterator[Transcript]:
    """An export's conversations lie among pictures and other JSON files."""
    unread: list[str] = []
    is_export = False
    with _damage_explained(NoTranscript):
        for name, content in _members(path, file, []):
            try:
                found = _document(name, content, problems, readers.of_exports)
            except Unreadable as error:
                unread += [] if isinstance(error, NoTranscript) else [name.removeprefix(f"{path}/")]
            else:
                yield found._replace(events=_from_archive(found.events))
                is_export = True
    if unread:
        raise Unreadable(f"{_UNPACK}. The first is {unread[0]}")
    if not is_export:
        raise NoTranscript("The archive holds no export of ChatGPT's or claude.ai's conversations")


def _members(path: str, file: IO[bytes], sizes: list[int], depth: int = 1) -> Iterator[tuple[str, IO[bytes]]]:
    """The JSON files, with those of the archives inside. `sizes` gathers what all of them expand to."""
    from shutil import copyfileobj
    from tempfile import TemporaryFile
    from zipfile import ZipFile

    if depth > _DEEPEST_ZIP:
        raise Unreadable(f"It has more than {_DEEPEST_ZIP} archives inside one another: unpack it")
    with ZipFile(file) as archive:
        members = [it for it in archive.infolist() if _MEMBER.fullmatch(it.filename)]
        sizes.append(sum(member.file_size for member in members))
        if sum(sizes) > LARGEST_ZIP_CONTENT:
            raise Unreadable(_too_large(LARGEST_ZIP_CONTENT))
        for member in members:
            with archive.open(member) as content:
                if not member.filename.lower().endswith(".zip"):
                    yield f"{path}/{member.filename}", content
                    continue
                with TemporaryFile() as inner:  # To seek in a compressed member is to read it again.
                    copyfileobj(content, inner)
                    yield from _members(f"{path}/{member.filename}", inner, sizes, depth + 1)


def _from_archive(events: Iterator[Event]) -> Iterator[Event]:
    with _damage_explained(Unreadable):
        yield from events


@contextmanager
def _damage_explained(kind: type[Unreadable]) -> Iterator[None]:
    import zipfile
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # The last: a password, a rare method.
        raise kind(f"The archive can't be read ({error}): download it again, or unpack it") from None


def _too_large(limit: int) -> str:
    return f"It expands to more than {limit / 2**30:g} GB: unpack it, and sync what it holds"
