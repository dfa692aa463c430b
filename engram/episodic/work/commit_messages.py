"""What git and the forges write into a commit's message."""

import re

from engram.core import regexes
from engram.core.redaction import redact

_LONGEST = 20_000  # Characters.
_SQUASHED = regexes.lazy(r" \(#(\d{1,9})\)$")
_MERGED = regexes.lazy(
    r"\AMerge pull request #(\d{1,9})|\AMerged PR (\d{1,9}):|\AMerged in \S+ \(pull request #(\d{1,9})\)"
    r"|^See merge request \S*!(\d{1,9})$",
    re.MULTILINE,
)
_LISTED_SUBJECT = regexes.lazy(r"^(\* |    )(\S.*)", re.MULTILINE)  # By a forge, or by `git merge --squash`.
_REVERTS = regexes.lazy(r"^\s*This reverts commit ([0-9a-f]{7,64})", re.MULTILINE)
_REVERTS_PULL_REQUEST = regexes.lazy(
    r'^Reverts [\w./-]*#(\d{1,9})|\ARevert "(?!Revert ).*\(#(\d{1,9})\)"', re.MULTILINE
)
# A squashed commit has them all through its message.
_TRAILER = regexes.lazy(
    r"^[ \t]*(?:(?!BREAKING)[A-Z][A-Za-z]*(?:-[A-Za-z]+)+: \S+(?:.*<.*>)?|-{9})[ \t]*$\n?", re.MULTILINE
)


def cleaned(message: str) -> str:
    """Fit to be stored and shown: redacted, and without trailers."""
    text = _TRAILER.sub("", redact(message.replace("\r", ""))[:_LONGEST])
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def subject(message: str) -> str:
    return message.lstrip().partition("\n")[0].strip()


def title(message: str) -> str:
    """The subject, without the number that a forge adds."""
    return _SQUASHED.sub("", subject(message))


def squashed_subjects(message: str, *, only_sure: bool = False) -> list[str]:
    """An indented line may also be code, or a list item's second line."""
    return [it.strip() for mark, it in _LISTED_SUBJECT.findall(message) if mark.strip() or not only_sure]


def outline(message: str) -> str:
    """The title, with the subjects that were squashed into it, or else with the body."""
    subjects = [f"- {it}" for it in squashed_subjects(message, only_sure=True)]
    body = "\n".join(subjects) or message.lstrip().partition("\n")[2].strip()
    return f"{title(message)}\n\n{body}".rstrip()


def pull_request(message: str) -> int | None:
    """The one that this commit merged."""
    return _number(_SQUASHED.search(subject(message)) or _MERGED.search(message))


def reverted_commits(message: str) -> list[str]:
    return _REVERTS.findall(message)


def reverted_pull_request(message: str) -> int | None:
    return _number(_REVERTS_PULL_REQUEST.search(message))


def _number(match: re.Match[str] | None) -> int | None:
    return int(next(filter(None, match.groups()))) if match else None
