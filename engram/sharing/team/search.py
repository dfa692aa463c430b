"""The client's side of a remote search: what it asks, and how it stores the answer."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from engram.core.changes import Cause
from engram.core.embeddings import StoreModel
from engram.core.embeddings.base import PendingReading
from engram.core.errors import ModelUnavailable
from engram.core.index import chunks, vectors
from engram.core.redaction import redact
from engram.core.store import Database, Store
from engram.episodic import projects
from engram.recall.filters import Filters
from engram.recall.query.understanding import understand
from engram.sharing import channels, merge
from engram.sharing.team import protocol
from engram.sharing.team.exchange import own_ids
from engram.sharing.team.model import TeamProject
from engram.sharing.team.protocol import Candidate, Search, facet

_FEWEST_CANDIDATES = 40  # By words, and as many by vector.


def request(
    store: Store,
    embedder: StoreModel,
    text: str,
    filters: Filters,
    now: datetime,
    among: Sequence[TeamProject],
    limit: int,
) -> Search:
    """The server gets the query's terms and its vector, once any secret is out of it."""

    def read(text: str) -> PendingReading | None:
        with suppress(ModelUnavailable):
            return embedder.load(name=model)[1].begin_reading(text)
        return None

    with store.read() as db:
        model = embedder.name(db)
        query = understand(db, redact(text), now, read)
    is_digest = bool(query.periods or filters.periods) and not query.has_subject
    terms = [it[: protocol.LONGEST_TERM] for word in query.words for term in word.terms for it in term]
    kinds = [facet("type", it) for it in filters.types], [facet("provenance", it) for it in filters.provenances]
    return Search(
        projects=[it.id for it in among],
        terms=[] if is_digest else terms[:100],
        model=protocol.model_id(model),
        vector=protocol.packed(query.reading().vector) if query.reading and not is_digest else None,
        limit=max(limit, _FEWEST_CANDIDATES),
        facets=[*filter(None, kinds), *([facet("tag", it)] for it in filters.tags)],
        periods=[(it.start, it.end) for it in filters.periods or (query.periods if is_digest else ())],
    )


def load(
    db: Database, candidates: Sequence[Candidate], among: Sequence[TeamProject], scope: str, account: str, cause: Cause
) -> None:
    """Put the answer into an empty store."""
    for remote, name in _names(among).items():
        if its := [it for it in candidates if it.project == remote]:
            channel = channels.ensure(db, scope, projects.ensure_named(db, name) if name else None)
            merge.receive(db, channel, [it.revision for it in its], cause, "", own_ids(its, account))
    # The vectors that the server has needn't be computed again.
    known = {it.revision.text: it.vector for it in candidates if it.vector}
    for chunk, text in chunks.texts(db, range(1, chunks.count(db) + 1)).items():
        if text in known:
            vectors.add(db, [chunk], protocol.unpacked(known[text])[None])


def _names(listed: Sequence[TeamProject]) -> dict[str, str | None]:
    """Namesakes are told apart by their ids."""
    uses = Counter(it.name.lower() for it in listed if not it.personal)
    return {
        it.id: None if it.personal else it.name if uses[it.name.lower()] == 1 else f"{it.name} ({it.id})"
        for it in listed
    }
