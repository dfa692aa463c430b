"""A handbook's parts."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Section = Literal["commands", "conventions", "workings", "decisions", "dropped", "traps", "open"]

HEADINGS: dict[Section, str] = {
    "commands": "Building and testing",
    "conventions": "Conventions",
    "workings": "How it works",
    "decisions": "Decisions",
    "dropped": "Tried and dropped",
    "traps": "Traps and fixes",
    "open": "Open",
}
GENERAL = "general"  # The name of the chapter on what belongs to no area.


class Line(Struct, frozen=True):
    section: Section
    text: str
    sources: tuple[str, ...]  # Ids that `show` opens.
    date: datetime
    title: str | None = None
    caveat: str | None = None
    importance: float = 0.5
    page: str | None = None  # If a model wrote it: the id of the memory that holds it.


class Chapter(Struct):
    """An area's lines, by section and then the latest first."""

    name: str
    lines: list[Line]
    more: int = 0  # The lines for which the budget had no room.


class Handbook(Struct):
    project: str | None
    chapters: list[Chapter]
    text: str = ""  # As Markdown.
    is_overview: bool = False  # Each area is only named, with the titles of its first lines.
    more_areas: int = 0  # For whose names the budget had no room.
