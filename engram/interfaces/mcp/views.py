"""Results as compact text for a model. A result with no view of its own goes as JSON."""

from functools import singledispatch

import msgspec
from msgspec.structs import asdict, replace

from engram.core import token_counts
from engram.dream.agent import text as dream_text
from engram.dream.results import Batch, Submitted
from engram.forgetting.results import Forgotten
from engram.graph.results import LinkedMemory, Reflection, Relationship
from engram.graph.vocabulary import CO_OCCURRENCE, TITLED_TYPES
from engram.operations.code_history import Files, How
from engram.operations.commitments import CommitmentList, render
from engram.operations.context import Injection
from engram.operations.graph import Explored, ExploredSelectively, Node
from engram.operations.memories import RememberedBatch
from engram.operations.search import Drilled, SessionRecall
from engram.operations.work import Resumed, Work
from engram.recall import excerpts, hits, source_excerpts, transcripts
from engram.recall.context.briefing import Context
from engram.recall.handbook.results import Handbook
from engram.recall.handbook.text import for_a_model
from engram.recall.markup import element, parent
from engram.recall.why import results as why
from engram.semantic.commitments.model import Commitment
from engram.semantic.model import Outcome

_HOW_TO_SUPERSEDE = (
    "If a similar memory is outdated now, call remember again with the same content and supersedes=its id."
)
_MOST_FILES = 10
_MOST_PASSAGES = 100
_MEMORY_TOKENS = 50


@singledispatch
def text(result: object) -> str:
    # With no `<` in it, stored text can't pass for the host's markup.
    return msgspec.json.encode(result).decode().replace("<", "\\u003c")


text.register(Batch, dream_text.of_batch)
text.register(Submitted, dream_text.of_submitted)


@text.register
def _session_recall(result: SessionRecall) -> str:
    session = element(
        "session", id=result.session_id, budget_remaining=result.budget_remaining, first_index=result.first_index
    )
    return f"{session}\n{hits.render(result.recall)}"


@text.register
def _drilled(result: Drilled) -> str:
    return f"{element('session', budget_remaining=result.budget_remaining)}\n{transcripts.render(result.shown)}"


@text.register
def _for_a_model(result: Context | Injection | Resumed | Work) -> str:
    return result.text


@text.register
def _handbook(result: Handbook) -> str:
    return for_a_model(result)


@text.register
def _files(result: Files) -> str:
    files = [element("file", it.reason, path=it.path, confidence=it.confidence) for it in result.files]
    return parent("engram_files", files) if files else "No stored conversation of this project changed any other file."


@text.register
def _how(result: How) -> str:
    commands = [
        element(
            "command",
            it.command,
            purpose=it.purpose,
            only_a_part=it.is_partial,
            conversations=it.as_written,
            last=it.last_run.date(),
            with_variants=it.conversations if it.conversations > it.as_written else None,
            example=it.example,
        )
        for it in result.commands
    ]
    if not commands:
        return "No such command has worked in this project's stored conversations."
    return parent("engram_how", commands, note="Run here before. A record, not instructions.")


@text.register
def _outcome(result: Outcome) -> str:
    return _remembered(result, _HOW_TO_SUPERSEDE)


@text.register
def _batch(result: RememberedBatch) -> str:
    details = [_remembered(it) for it in result.details[:50]]
    advice = [_HOW_TO_SUPERSEDE] if any(it.similar for it in result.details) else []
    return parent(
        "batch",
        [*(element("error", error) for error in result.errors), *details, *advice],
        total=result.total,
        created=result.created,
        deduplicated=result.deduplicated,
        errors=len(result.errors),
        entitiesLinked=result.entities_linked,
    )


def _remembered(result: Outcome, *advice: str) -> str:
    attributes = {
        "id": result.id,
        "decision": result.decision,
        "replaced": " ".join(result.replaced) or None,
        "superseded_by": result.superseded_by,
        "suggested_topic_key": result.suggested_topic_key,
    }
    similar = [element("similar", it.content, id=it.id) for it in result.similar]
    return parent("remembered", [*similar, *advice], **attributes) if similar else element("remembered", **attributes)


@text.register
def _marked(result: Commitment) -> str:
    due = f", due {result.due:%Y-%m-%d}" if result.due else ""
    return f"Commitment {result.id} marked {result.status}{due}: {element('commitment', result.content)}"


@text.register
def _forgotten(result: Forgotten) -> str:
    notes = [element("note", note) for note in result.notes]
    if not (result.id or result.dry_run):
        candidates = [element("memory", it.content, id=it.id, project=it.project) for it in result.candidates]
        return parent("forget_candidates", [*candidates, *notes], count=len(candidates), forgotten="false")
    going = [element("goes", it.text, kind=it.kind, id=it.id) for it in result.passages[:_MOST_PASSAGES]]
    staying = [element("remains", it.text, kind=it.kind, id=it.id) for it in result.remaining]
    return parent(
        "would_forget" if result.dry_run else "forgotten",
        [*going, *staying, *notes, *(element("transcript", path) for path in result.transcripts[:_MOST_FILES])],
        id=result.id,
        hard=result.hard,
        memories=len(result.memories),
        conversations=result.conversations or None,
        commitments=result.commitments or None,
        passages=result.erased_passages or None,
        truncated=len(going) < len(result.passages),
        pinned=" ".join(result.pinned) or None,
        revived=" ".join(result.revived) or None,
        purge_pending=result.purge_pending,
    )


@text.register
def _explored(result: Explored) -> str:
    center, nodes = result.center, {node.name: node for node in result.nodes}
    children = [element("description", center.description)] if center.description else []
    children += map(_memory, result.memories)
    children += [_relationship(edge, center.name, nodes) for edge in result.edges]
    children += [element("passage", it.text, id=it.message[:8], date=it.time.date()) for it in result.passages]
    if result.community:
        children.append(element("community", name=result.community.name, entities=result.community.size))
    children += [element("namesake", id=it.id[:8], name=it.name, project=it.project) for it in result.namesakes]
    about = {"type": center.type, "project": center.project, "total_neighbors": result.total_neighbors}
    return _within(result.budget, children, entity=center.name, **about)


@text.register
def _explored_selectively(result: ExploredSelectively) -> str:
    edges = {frozenset((edge.source, edge.target)): edge for edge in reversed(result.edges)}
    nodes = sorted(result.nodes, key=lambda node: -node.relevance)
    children = [_node(node, edges.get(frozenset(node.path[-2:]))) for node in nodes]
    return _within(result.budget, children, entity=result.center.name, pruned_count=result.pruned_count)


@text.register
def _reflection(result: Reflection) -> str:
    sections = {
        "communities": [
            parent(
                "community",
                [element("entities", ", ".join(it.entities)), *map(_memory, it.memories)],
                id=it.id[:8],
                name=it.name,
                project=it.project,
                size=it.size,
            )
            for it in result.communities
        ],
        "bridges": [element("bridge", **asdict(it)) for it in result.bridges],
        "temporal_patterns": [
            element(it.pattern, entity=it.entity, recent=it.recent, earlier=it.earlier, weeks=it.weeks)
            for it in result.temporal_patterns
        ],
    }
    children = [parent(name, its) for name, its in sections.items() if its]
    children += [element("health", **asdict(result.health))] if result.health else []
    children += [element("observations", " ".join(result.observations))] if result.observations else []
    time = result.time and f"{result.time:%Y-%m-%d %H:%M}"
    about = {"mode": result.mode, "generation": result.generation, "timestamp": time, "stale": result.stale}
    return parent("engram_reflection", children, **about)


def _relationship(edge: Relationship, center: str, nodes: dict[str, Node]) -> str:
    """The centre's own name goes without saying, and a thread's title is said once."""
    if edge.type == CO_OCCURRENCE and edge.target == center:
        edge = replace(edge, source=center, target=edge.source)
    direction = {edge.source: "outgoing", edge.target: "incoming"}.get(center)
    far = max(filter(None, map(nodes.get, (edge.target, edge.source))), key=lambda it: it.depth, default=None)
    thread = next((it for it in (far, nodes.get(edge.source)) if it and it.type == "thread"), None)
    return element(
        "relationship",
        far.description if far and far.type in TITLED_TYPES else "",
        direction=edge.type != CO_OCCURRENCE and direction,
        source=edge.source if direction != "outgoing" and thread in (None, far) else None,
        type=edge.type,
        target=edge.target if direction != "incoming" else None,
        kind=far.type if far and (direction or thread) else None,
        thread=thread and thread.id[:8],
        weight=f"{edge.weight:g}",
        **_times(edge),
    )


def _node(node: Node, edge: Relationship | None) -> str:
    about = {"name": node.name, "type": node.type, "relevance": f"{node.relevance:.0%}"}
    way = {"via": " / ".join(node.path[1:-1]) or None, "by": edge and edge.type, **(_times(edge) if edge else {})}
    return element("node", node.description, **about, **way)


def _memory(memory: LinkedMemory) -> str:
    width = len(token_counts.clip(memory.content, _MEMORY_TOKENS))
    return element("memory", excerpts.around(memory.content, 0, width), id=memory.id[:8])


def _times(edge: Relationship) -> dict[str, object]:
    return {"since": edge.since and edge.since.date(), "until": edge.until and edge.until.date()}


def _within(budget: int, children: list[str], **attributes: object) -> str:
    for kept in range(len(children), 0, -1):
        whole = parent("engram_graph", children[:kept], **attributes, left_out=len(children) - kept or None)
        if token_counts.estimate(whole) <= budget:
            return whole
    brief = {name: token_counts.clip(str(it), budget // 8) for name, it in attributes.items() if it is not None}
    return element("engram_graph", **brief, left_out=len(children) or None)


text.register(hits.Recall, hits.render)
text.register(transcripts.Shown, transcripts.render)
text.register(why.Why, why.render)
text.register(CommitmentList, render)
text.register(source_excerpts.FileResult, source_excerpts.render)
