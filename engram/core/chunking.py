"""Cut a long text into pieces that an embedding model can read whole."""

from typing import Literal

Strategy = Literal["adaptive", "fixed"]

CHUNK_CHARACTERS = 1000
# Where a piece may end, best first.
_BOUNDARIES: dict[Strategy, tuple[str, ...]] = {
    "adaptive": ("\n```\n", "\n\n", "\n", ". ", "。", " "),
    "fixed": (" ", "\n"),
}


def split(text: str, strategy: Strategy = "adaptive", size: int = CHUNK_CHARACTERS) -> list[str]:
    """Return pieces of at most `size` characters which, joined, are `text`."""
    if len(text) <= size:
        return [text]
    pieces = []
    start = 0
    while len(text) - start > size:
        end = _cut(text, start + size // 2, start + size, _BOUNDARIES[strategy])
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


def _cut(text: str, earliest: int, latest: int, boundaries: tuple[str, ...]) -> int:
    for boundary in boundaries:
        if (found := text.rfind(boundary, earliest, latest)) >= 0:
            return found + len(boundary)
    return latest
