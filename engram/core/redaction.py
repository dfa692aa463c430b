"""Removes secrets and `<private>` text before anything is stored, embedded, logged or sent."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import AnyStr

from engram.core import ids
from engram.core.errors import InvalidInput
from engram.core.paths import as_text

REDACTED = "[REDACTED]"
VERSION = 1  # Raise it when the patterns find more. The next sync then redacts all that is stored.
LONGEST_NAME = 1000
_MAX_PASSES = 6
# Too short or too plain for a secret. Most paths have only such names, and need no patterns loaded.
_PLAIN_PATH = r"(?>(?:[\w.-]{0,19}+|[a-z._-]*+|[A-Za-z ]{0,15}+|[A-Za-z]:)(?:[/\\]|\Z))*+"
# As most branches and longer folders are named: short words in lower case, and a ticket.
_PLAIN_WORDS = r"/?(?:(?:[a-z\d]{1,12}+|[A-Z]{2,10}+(?=-\d))(?:[/._-]|\Z))*+"
_MAY_LEAD_A_SECRET = (
    r"(?i)(?<![a-z])(?:sk|gl\w+|xox.|xapp|pmak|gocspx|hv.|ya29|figd|pcsk|lsv2|sbp|sntry.|gh.|sig|pat|sq0\w+)[._-]"
    r"|key|pass|pw|secr|token|cred|bearer|auth|wort|woord|senha|contrase|parola|h[ae]slo|losen|salasana|sifre"
)


def redact(text: str) -> str:
    """Replace each secret in `text` with `[REDACTED]`, keeping the text around it. Idempotent, and linear in time."""
    find_secrets = _patterns().find_secrets
    data = text.encode("utf-8", "surrogatepass")
    spans = find_secrets(data)
    if not spans:
        return text
    # A replacement can change how its neighbours read, so repeat until nothing changes.
    for _ in range(_MAX_PASSES):
        data, previous = _replace(data, spans, REDACTED.encode()), data
        if data == previous or not (spans := find_secrets(data)):
            return data.decode("utf-8", "surrogatepass")
    return REDACTED  # Text that never settles is withheld whole, which keeps the time linear.


def redact_printed(output: str, command: str) -> str:
    """Replace the values that only their command shows to be secrets, as for `printenv DB_PASSWORD`."""
    if not _patterns().has_a_word_for_secret(command.encode(errors="ignore")):
        return output
    from engram.core.secrets.context import secrets_printed

    return _replace(output, secrets_printed(output, command), REDACTED)


@lru_cache(maxsize=1024)
def redact_path(path: str, *, flattened: bool = False) -> str:
    """Replace each name that holds a secret with `redacted-` and four hex digits, which tell it from its neighbours.

    `flattened`: a name may be another path, in which the host has put a dash for every mark.
    """
    path = as_text(path)
    if re.fullmatch(_PLAIN_PATH, path) or _is_plain_words(path) or not _holds_secret(path, flattened):
        return path
    masked = (
        f"redacted-{ids.derived(it)[:4]}" if _holds_secret(it, flattened) else it for it in re.split(r"([/\\])", path)
    )
    return redact("".join(masked))  # A secret may have slashes of its own.


def redact_branch(name: str) -> str:
    """As `redact`, but most need no patterns loaded."""
    return name if _is_plain_words(name) else redact(name)


def quoted(text: str) -> str:
    """Its beginning, for an error message that may be logged. Half a secret would no longer be recognised there."""
    return repr(redact(text)[:40])


def require_harmless(name: str, of: str) -> str:
    """Refuse a name that holds a secret. Redacted, it would be the same as every other such name."""
    if len(name) > LONGEST_NAME:
        raise InvalidInput(f"The {of}'s name may have at most {LONGEST_NAME:,} characters.")
    if not re.fullmatch(r"[\w-]{0,15}", name) and redact(name) != name:  # A short word needs no patterns loaded.
        raise InvalidInput(f"The {of}'s name looks like a secret, and those are never stored. Choose another.")
    return name


def _is_plain_words(text: str) -> bool:
    return bool(re.fullmatch(_PLAIN_WORDS, text)) and not re.search(_MAY_LEAD_A_SECRET, text)


def _holds_secret(text: str, flattened: bool) -> bool:
    spellings = f"{text}\n{text.replace('-', '_')}" if flattened else text
    return redact(spellings) != spellings


@cache
def _patterns() -> ModuleType:
    # Imported on first use: commands that only read never pay for the patterns.
    return import_module("engram.core.secrets.patterns")


def _replace(text: AnyStr, spans: Iterable[tuple[int, int]], mark: AnyStr) -> AnyStr:
    kept: list[AnyStr] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    kept.append(text[position:])
    return mark.join(kept)
