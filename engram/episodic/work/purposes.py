"""What a shell command is for, and which commands are variants of one."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from engram.core import regexes

Purpose = Literal["test", "lint", "typecheck", "format", "build", "check", "install", "generate", "start"]

# The names of tasks and tools. Where a tool gives a subcommand its own meaning, the two are joined by a `+`.
_NAMES: dict[Purpose, str] = {
    "test": "test tests e2e pytest unittest tox nox jest vitest mocha rspec phpunit pest ctest nextest gotestsum bats",
    "lint": "lint eslint oxlint stylelint pylint flake8 clippy vet staticcheck rubocop phpcs shellcheck swiftlint"
    " ktlint detekt credo ruff+check biome+check biome+ci",
    "typecheck": "typecheck tsc tsgo mypy pyright basedpyright phpstan psalm dialyzer analyze cargo+check ty+check"
    " type+check check+types svelte+check",
    "format": "format fmt prettier black isort gofmt gofumpt goimports rustfmt swiftformat spotless pint",
    "build": "build compile assemble xcodebuild ninja mvn+package mvn+install",
    "check": "check verify ci precommit pre+commit",
    "install": "install npm+ci uv+sync dotnet+restore",
    "generate": "generate codegen gen",
    "start": "dev start serve runserver compose+up",
}
PURPOSES = tuple(_NAMES)
_PURPOSE_OF = {name: purpose for purpose, names in _NAMES.items() for name in names.split()}

# Programs and subcommands that look around, or do the same chores in every project.
_CHORES = frozenset(
    """
    [ [[ add awk basename bat break brew cat cd chmod command continue cp curl cut date df diff dirname doc du echo exit
    export false fd file find for gh git glab grep head help id if info jq kill killall less list ln logs ls lsof mkdir
    mktemp mv nl open pgrep pkill popd printenv printf ps pushd pwd read readlink realpath remove return rg rm rmdir sed
    set show sleep sort source stat stop tail tar tee touch tr tree true type uname uninstall uniq unset until unzip
    version view wait wc wget which while whoami why xargs xxd
    """.split()
)
_DESTRUCTIVE = frozenset(
    "apply delete deploy destroy down drop dropdb flushall flushdb force fresh kill migrate nuke prune publish purge"
    " push release reset rm truncate unpublish wipe".split()
)
# Programs whose tasks each project names for itself.
_RUNNERS = frozenset(
    "npm pnpm yarn bun deno turbo nx make just task mise poe pdm hatch pixi rake rails composer gradle gradlew mvn mvnw"
    " sbt mix".split()
)
_FILLERS = frozenset(("run", "exec", "npx", "bunx", "uvx", "dlx"))
# Options that take a value: those that choose a part of the project, and the others.
_SELECTORS = frozenset("--filter -F -C --cwd --dir --directory --prefix -w --workspace workspace -p -pl".split())
_WITH_VALUE = _SELECTORS | frozenset("--project --config -c -f -e -r --with --extra --group --env-file".split())
_WHOLE_PROJECT = frozenset((".", "./", "./...", "//..."))

_WORD = regexes.lazy(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_PART = regexes.lazy(r"e2e|[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])")
_PLAIN = regexes.lazy(r"[\w:@+-]+")
_SCRIPT = regexes.lazy(r"[^\s\"']+\.(?:sh|bash|ps1|py|rb|php|[cm]?[jt]sx?)")
_IN_FOLDER = regexes.lazy(r"cd (.+?) && (.+)", re.S)
_OUTSIDE = regexes.lazy(r"[/~$]|\.\.|[A-Za-z]:")
_ONE_OFF = regexes.lazy(
    r"[\n…]|<<|/tmp/|/var/folders/|\s--(?:help|version)\b|^test |^\.\s"
    r"|\b(?:python[\d.]*|node|bun|deno|tsx|ruby|perl|php|bash|sh|zsh) (?:-[cepr]?|--eval|eval)(?:\s|$)"
)


class Command(NamedTuple):
    name: tuple[str, ...]  # What its variants share: ("pnpm", "test") for `CI=1 pnpm --filter web run test -- a.ts`.
    purpose: Purpose | None
    wording: str  # Its text, without the files that it is given.
    is_partial: bool  # It is given files, or a part of the project.
    is_script: bool  # It runs a file, which may have been written for the occasion.
    dangers: frozenset[str]  # Its words that tell of something hard to take back.


@lru_cache(maxsize=2**14)
def understand(text: str) -> Command | None:
    """None for looking around, chores and code that is given inline."""
    if in_folder := _IN_FOLDER.fullmatch(text):
        inner = None if _OUTSIDE.match(in_folder[1]) else understand(in_folder[2])
        return inner and inner._replace(wording=f"{in_folder[1]} {inner.wording}", is_partial=True)
    words = _WORD.findall(text)
    if not words or words[0] in _CHORES or _ONE_OFF.search(text):
        return None
    name, purpose, end = _head(words)
    operands = {it for before, it in pairwise(words[end - 1 :]) if it[0] != "-" and before not in _WITH_VALUE}
    operands -= _WHOLE_PROJECT | _FILLERS
    if not name or name[-1] in _CHORES or (purpose == "install" and operands):  # The last adds a package.
        return None
    is_partial = bool(operands) or any(it.partition("=")[0] in _SELECTORS for it in words)
    # `pytest tests/test_reset.py` and `cargo build --release` are harmless.
    telling = [it for it in words if ("/" not in it or it[0] in "\"'") and it not in ("--release", "--rm")]
    dangers = _DESTRUCTIVE.intersection(parts(" ".join(name + telling)))
    # A quoted sentence, such as a ticket's title, says nothing of what the command does.
    wording = " ".join([*(it for it in words[:end] if " " not in it), *filter(_PLAIN.fullmatch, words[end:])])
    is_script = any(map(_SCRIPT.fullmatch, name))
    return Command(tuple(name if purpose else name[:3]), purpose, wording, is_partial, is_script, dangers)


def parts(text: str) -> list[str]:
    """Of `test:unit` and `testDebug` the two words, in lower case."""
    return [it.lower() for it in _PART.findall(text)]


def meant_by(word: str) -> Purpose | None:
    """The purpose that a person means by "tests", "linting" or "fmt", as opposed to a tool or a kind of test."""
    synonyms: dict[str, Purpose] = {"fmt": "format", "compile": "build", "types": "typecheck", "dev": "start"}
    return synonyms.get(word) or next((it for it in PURPOSES if word.startswith(it)), None)


def _head(words: list[str]) -> tuple[list[str], Purpose | None, int]:
    """The program and its subcommands up to the task, the task's purpose, and how many words that takes."""
    name: list[str] = []
    for end, (before, word) in enumerate(pairwise(["", *words]), 1):
        if before in _WITH_VALUE or word in _WITH_VALUE or word in _FILLERS or word[0] in "-0123456789" or "=" in word:
            continue
        if name and not (_PLAIN.fullmatch(word) or _SCRIPT.fullmatch(word)):
            return name, None, end - 1
        name.append(word.rpartition("/")[2])
        if (purpose := _purpose(name, before)) or name[-1] in _CHORES:
            return name, purpose, end
    return name, None, len(words)


def _purpose(name: list[str], before: str) -> Purpose | None:
    """Of the last word. `test:unit` is a task for `npm`, but `test-db` is none for `docker stop`."""
    if len(name) == 1 or _SCRIPT.fullmatch(name[-1]) or not _RUNNERS.isdisjoint(name):
        own = [*parts(name[-1]), name[-1]]
    else:
        own = [] if before.startswith("-") and before not in ("-m", "--") else name[-1:]
    pairs = map("+".join, pairwise([*name[-2:-1], *own]))
    return next(filter(None, map(_PURPOSE_OF.get, [*pairs, *own])), None)
