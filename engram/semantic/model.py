"""What a memory is."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

MemoryType = Literal[
    "preference", "decision", "pattern", "fact", "solution", "convention", "identity", "directive", "insight", "event"
]
Status = Literal["draft", "active", "superseded", "archived", "deleted"]
Provenance = Literal["user_input", "reflection", "tool_output", "web_search", "document", "calendar"]
Source = Literal["user", "dream", "rlm", "import", "hermes-mirror"]

Mark = Literal["uncommitted", "reverted", "overtaken", "edited-since", "code-gone"]

CURRENT = "active", "draft"
RULES = "preference", "convention", "directive", "identity"
HIDDEN = "archived", "deleted"
HEARSAY = "tool_output", "web_search"  # Provenances: nobody in the conversation stands behind it.
LONGEST_CONTENT = 100_000  # Characters.
MOST_TAGS = 50
_LONGEST_EXCERPT = 300
QUOTED = "quoted"  # The tag of a passage.
DISTILLED = "distilled"  # The tag of what the user's agent wrote in a dream.
ANSWER = "answer"  # The tag of what the user chose in an agent's form.
PROPOSED = "proposed"  # The tag of a rule that the history suggests.
# The tags that say what became of a passage's work.
MARKS: dict[Mark, str] = {
    "uncommitted": "no commit of this work is known",
    "reverted": "its commit was reverted",
    "overtaken": "later work in its thread took its place",
    "edited-since": "its thread changed the code afterwards",
    "code-gone": "its files no longer exist",
}
ACCEPTED = "accepted"  # The reason of the change by which the user vouches for a memory.


class Memory(Struct, frozen=True, kw_only=True):
    id: str
    content: str
    title: str | None = None
    context: str | None = None  # The circumstances in which it was stored.
    topic_key: str | None = None  # A project has one current memory for each.
    type: MemoryType = "fact"
    status: Status = "active"
    scope: str
    project: str | None = None
    personal: bool = False
    provenance: Provenance = "user_input"  # Where the knowledge came from.
    source: Source = "user"  # What handed it in.
    author: str | None = None  # Who wrote this version, if it was shared from elsewhere.
    extracted: bool = False  # Or else stored on purpose.
    pinned: bool = False
    importance: float = 0.7
    confidence: float = 1.0
    tags: tuple[str, ...] = ()
    support: tuple[str, ...] = ()  # The ids of the messages that it rests on.
    valid_from: datetime  # When it began to hold in the world.
    valid_until: datetime | None = None
    restated: datetime | None = None  # When it was last said again.
    learned: datetime  # When Engram stored it.
    superseded_by: str | None = None
    # The FSRS state, which is empty until the first review.
    stability: float | None = None
    difficulty: float | None = None
    reviewed: datetime | None = None

    @property
    def is_current(self) -> bool:
        return self.status in CURRENT

    @property
    def is_hearsay(self) -> bool:
        return self.provenance in HEARSAY

    @property
    def is_inferred(self) -> bool:
        """An insight that was drawn from other memories, and not from a message."""
        return self.type == "insight" and self.extracted and not self.support

    @property
    def is_passage(self) -> bool:
        """What the assistant wrote, quoted whole."""
        return self.extracted and QUOTED in self.tags

    @property
    def is_distilled(self) -> bool:
        return self.extracted and DISTILLED in self.tags

    @property
    def is_proposed(self) -> bool:
        return self.extracted and PROPOSED in self.tags

    @property
    def is_answer(self) -> bool:
        """The user's choice in an agent's form. It concerns the work of that moment."""
        return self.extracted and ANSWER in self.tags

    @property
    def caveat(self) -> str | None:
        """What a reader must know of a passage's work."""
        return next((text for mark, text in MARKS.items() if mark in self.tags and self.extracted), None)

    @property
    def awaits_acceptance(self) -> bool:
        """Somebody else's rule. Only the user puts it in force."""
        return self.status == "draft" and self.author is not None

    @property
    def is_unconfirmed_rule(self) -> bool:
        """A draft that would tell an agent what to do."""
        return self.awaits_acceptance or (self.status == "draft" and self.type in RULES)

    @property
    def is_vouched_for(self) -> bool:
        """Stored on purpose, pinned or accepted. Extraction alone never gives full confidence."""
        return not self.extracted or self.pinned or self.confidence >= 1

    @property
    def excerpt(self) -> str:
        return self.content if len(self.content) <= _LONGEST_EXCERPT else f"{self.content[:_LONGEST_EXCERPT]}…"

    @property
    def stated(self) -> datetime:
        """The last time at which it is known to have held."""
        return self.restated or self.valid_from

    def confirmed(self) -> "Memory":
        """As it is once the user has stood behind it."""
        return replace(self, status="active", confidence=1.0) if self.status == "draft" else self

    def ended_by(self, heir: "Memory") -> "Memory":
        start = heir.valid_from if heir.valid_from >= self.stated else max(heir.stated, self.stated)
        return replace(
            self, status="superseded", superseded_by=heir.id, valid_until=min(self.valid_until or start, start)
        )


class Similar(Struct):
    """A memory that may be outdated now. If it is, remember the new text again with `supersedes` set to this id."""

    id: str
    content: str


class Outcome(Struct):
    """What the write gate did with a memory."""

    id: str
    decision: Literal["added", "reinforced", "merged", "superseded"]
    replaced: list[str] = field(default_factory=list)
    superseded_by: str | None = None  # It came late: this newer memory holds instead.
    review: list[str] = field(default_factory=list)  # Memories that it may contradict or repeat.
    similar: list[Similar] = field(default_factory=list)  # Those, and others that are near in meaning.
    suggested_topic_key: str | None = None
