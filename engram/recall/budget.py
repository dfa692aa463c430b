"""Spending a token budget: as many hits as fit at the least that each is worth showing, then more of the best."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engram.core import token_counts
from engram.recall import excerpts
from engram.recall.hits import Hit, Recall, render, render_hit
from engram.recall.passages import Passages

Depth = Literal["shallow", "deep"]

# Widths in characters. A remark in a chat can be told in a line; an explanation is no use unless it is whole.
LINE, EXCERPT, PASSAGE = 100, 350, 700
_FULL: dict[Depth, int] = {"shallow": 1000, "deep": 4000}
_IN_FULL: dict[Depth, int] = {"shallow": 3, "deep": 10}
_BY_RANK = 1000, 1000, 1000, 500  # Of passages. The lower a hit, the less likely that it is the answer.
_NARROWEST, _LAST = 8, 250  # What the first hit, and the last, may be cut to.
_CHARACTERS_A_TOKEN = 2  # About, with the markup.


class FullHit(Struct, frozen=True):
    """A hit with its whole text, yet to be cut."""

    hit: Hit
    passages: Passages
    least: int = LINE  # The width below which it is not worth showing.

    def at(self, width: int) -> tuple[Hit, int]:
        """The hit cut to about `width` characters, and its cost."""
        fix = self.hit.fix and excerpts.around(self.hit.fix, 0, max(width // 2, 60))
        hit = replace(self.hit, text=self.passages.best(width), fix=fix)
        if width < PASSAGE:
            hit.request = None
        if width < EXCERPT:
            hit.thread = None
        return hit, token_counts.estimate(render_hit(hit)) + 1


def fit(empty: Recall, found: list[FullHit], budget: int, depth: Depth = "shallow") -> Recall:
    """Fill `empty` with hits so that its rendering stays within `budget` tokens."""
    # The frame is priced with room for the digits of its two counts.
    while (frame := token_counts.estimate(render(empty)) + 4) > budget * 0.6 and empty.notes:
        empty = replace(empty, notes=empty.notes[:-1])
    left = budget - frame
    are_short = sum(len(it.hit.text) for it in found) < _CHARACTERS_A_TOKEN * left
    chosen = [it.at(_FULL[depth]) for it in found] if are_short else []
    if not are_short or _cost(chosen) > left:
        chosen = _at_their_least(found, left)
        _widen(found, chosen, left - _cost(chosen), depth)
    return replace(empty, hits=[hit for hit, _ in chosen], tokens_used=frame + _cost(chosen))


def _cost(chosen: list[tuple[Hit, int]]) -> int:
    return sum(cost for _, cost in chosen)


def _widen(found: list[FullHit], chosen: list[tuple[Hit, int]], left: int, depth: Depth) -> None:
    for width, count in (EXCERPT, len(chosen)), (_FULL[depth], _IN_FULL[depth]), (PASSAGE, len(chosen)):
        for rank, (hit, cost) in enumerate(chosen[:count]):
            if left > _NARROWEST and len(hit.text) < width and hit != found[rank].hit:
                cut = found[rank].at(width)
                if 0 < (extra := cut[1] - cost) <= left:
                    chosen[rank] = cut
                    left -= extra


def _first_width(it: FullHit, rank: int) -> int:
    if it.least == PASSAGE:
        return _BY_RANK[min(rank, len(_BY_RANK) - 1)]
    return it.least if rank else EXCERPT


def _at_their_least(found: list[FullHit], left: int) -> list[tuple[Hit, int]]:
    chosen: list[tuple[Hit, int]] = []
    for it in found:
        width = _first_width(it, len(chosen))
        narrowest = _LAST if chosen else _NARROWEST
        while (cut := it.at(width))[1] > left and width * 3 // 4 >= narrowest:
            width = width * 3 // 4
        if cut[1] > left:
            break
        chosen.append(cut)
        left -= cut[1]
    return chosen
