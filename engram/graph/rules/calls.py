"""What a tool call is about: its file, its commands and packages, and the errors that it met."""

import re
from collections.abc import Iterator, Sequence

from engram.graph.rules import lexicon, libraries, technical
from engram.graph.vocabulary import SUBJECT, Mention, Reading, Span, Statement, Thing

_FILE_TOOLS = frozenset({"Read", "Edit", "MultiEdit", "Write", "NotebookEdit"})
_QUOTED = re.compile(r"""\\.|"(?:[^"\\]++|\\.)*+"?|\$'(?:[^'\\]++|\\.)*+'?|'[^']*+'?|<<.*""")
_SEPARATOR = re.compile(r"&&|\|\|?|;")
_RUNNER = re.compile(
    r"^[( ]*(?:\w+=(?:\$\(|\S* )|sudo |time |timeout \d+ |(?:uv|poetry) run |[nb]u?[np]x |uvx |python3? -m |-\S+ )*"
)
_PROGRAM = re.compile(r"[a-z][a-z\d_-]{1,30}")
_PACKAGING = re.compile(
    r"(?:npm|pnpm|yarn|bun|pip3?|uv|uv pip|poetry|cargo|go|gem|composer) "
    r"(?:(install|add|get|require|i)|uninstall|remove) (.*)"
)
_PACKAGE = re.compile(r"(@?[a-z][\w./-]*\w)(?:[@=<>~\[].*)?")
_CLIPPED = r"\S* ?\[…\] ?\S*"  # The words at a cut are only halves.
_IN_PASSING = 0.5


def read(text: str, opening: str | None, project: Thing | None, files: Sequence[str]) -> tuple[list[Span], Reading]:
    """The things in a piece of a call, and what the call itself says beyond them."""
    tool, _, argument = (opening or text).partition("\n")[0].partition(" ")
    text = re.sub(_CLIPPED, lambda found: " " * len(found[0]), text) if "[…]" in text else text
    call = "" if opening else text.partition("\n→ ")[0].replace(tool, " " * len(tool), 1)
    reading = Reading()
    spans = technical.errors(text)
    if tool in _FILE_TOOLS and (paths := _paths(argument.strip(), files)):
        spans += (defined := list(technical.definitions(text)))
        reading.mentions += [Mention(Thing(path, "file")) for path in paths]
        if len(paths) == 1:  # A patch doesn't show which of its files a line went to.
            reading.statements += [Statement(Thing(paths[0], "file"), "contains", span.thing) for span in defined]
            reading.statements += _dependencies(paths[0], text, project) if project else ()
            imported = (it.target for it in reading.statements if it.type == "depends_on")
            reading.mentions += [Mention(it, SUBJECT // 3) for it in imported]
    elif call:
        shaped = (it for it in technical.spans(call, in_project=True) if it.thing.type not in ("tool", "technology"))
        spans += (span._replace(prominence=_IN_PASSING) for span in shaped)
        for statement in _commands(argument.partition(" […]")[0], project or Thing("")) if tool == "Bash" else ():
            if statement.type == "depends_on":
                reading.mentions.append(Mention(statement.target, SUBJECT * 3 // 4))
            if project:
                reading.statements.append(statement)
    return spans, reading


def _paths(written: str, in_repository: Sequence[str]) -> list[str]:
    return [f"./{it}" for it in in_repository] or ([written] if written and "[…]" not in written else [])


def _dependencies(path: str, text: str, project: Thing) -> list[Statement]:
    dependent = project if libraries.is_manifest(path) else Thing(path, "file")
    return [Statement(dependent, "depends_on", it) for it in libraries.named(path, text, project.name)]


def _commands(line: str, project: Thing) -> Iterator[Statement]:
    for command in _SEPARATOR.split(_QUOTED.sub("", line)):
        command = _RUNNER.sub("", command)
        program = command.partition(" ")[0].partition("@")[0]
        if _PROGRAM.fullmatch(program) and program not in lexicon.SHELL_WORDS:
            yield Statement(project, "uses", lexicon.known(program) or Thing(program, "tool"))
        if (packaging := _PACKAGING.match(command)) and not {"-r", "-e", "-g"} & set(packaging[2].split()):
            for package in filter(None, map(_PACKAGE.fullmatch, packaging[2].split())):
                thing = lexicon.known(package[1]) or Thing(package[1], "package")
                yield Statement(project, "depends_on", thing, ends=not packaging[1])
