"""Each set of questions, with a store that holds its messages."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Question
from benchmarks.histories import cases
from benchmarks.histories.cases import holding
from benchmarks.histories.history import History
from engram import Engram
from engram.core.index import chunks
from engram.core.store import Database
from engram.recall.filters import Filters
from engram.recall.hits import Hit
from engram.recall.query.understanding import understand
from engram.recall.ranking import weights
from engram.recall.ranking.candidates import Candidates
from engram.recall.ranking.matching import Matches

LABELS = Path(__file__).parents[1] / "labels"
FOLDS = 5
FOR_TUNING = "agentv", "cc-backend", "chkit", "context-evaluator"
# After the last of the Claude Code samples.
CODING_NOW = datetime(2026, 9, 1, tzinfo=UTC)


@dataclass(frozen=True)
class _Only(Filters):
    rows: Sequence[int] = ()

    def allowed(self, db: Database, chunks: np.ndarray) -> np.ndarray:
        return super().allowed(db, chunks) & np.isin(chunks["owner"], self.rows)


@dataclass
class Suite:
    name: str
    k: int
    engram: Engram
    questions: list[Question]
    any_gold_will_do: bool = False  # The gold messages are alternatives, not parts of the answer.

    @cached_property
    def folds(self) -> np.ndarray:
        keys = sorted({question.fold_key for question in self.questions})
        return np.array([keys.index(question.fold_key) % FOLDS for question in self.questions])

    @cached_property
    def db(self) -> Database:
        return self.engram.store.connection

    @cached_property
    def source_ids(self) -> dict[int, str]:
        return dict(self.db.execute("SELECT id, host_id FROM messages"))

    @cached_property
    def spoken_rows(self) -> list[int]:
        return [row for (row,) in self.db.execute("SELECT id FROM messages WHERE role != 'tool'")]

    def candidates_for(
        self, text: str, now: datetime, project: str | None = None, *, vectors: bool = True, only: Sequence[int] = ()
    ) -> Candidates:
        """With `only`, as if the store held no other rows of messages."""
        read = self.engram.index.model.load()[1].begin_reading if vectors else lambda text: None
        row = self.engram.find_project(self.db, project) if project else None
        filters = _Only(["default"], row, rows=only) if only else Filters(["default"], row)
        return Candidates(self.db, Matches(self.db, self.engram.index, understand(self.db, text, now, read), filters))

    @property
    def share(self) -> float:
        """In the fit. Each of the four histories has 1, so that together they weigh most."""
        return {"locomo": 2.5, "hotpotqa": 0.7}.get(self.name, 1)

    def evidence(self, question: Question, found: Candidates) -> np.ndarray:
        """For each candidate, the number of the gold message that it is part of, from 1; or 0."""
        numbers = {source: 1 if self.any_gold_will_do else n for n, source in enumerate(question.evidence, 1)}
        return np.array([numbers.get(self.source_ids[row], 0) for row in found.rows["owner"].tolist()], int)

    def hits(self, question: Question, **options: object) -> list[Hit]:
        """Through the public interface, with default settings."""
        return self.engram.recall(
            question.text, limit=self.k, project=question.project, now=question.now, **options
        ).hits

    def recall(self, question: Question, **options: object) -> list[str | None]:
        return [hit.message_id for hit in self.hits(question, **options)]

    def score(self, question: Question, **options: object) -> float:
        return self.evidence_found(question, self.recall(question, **options))

    def evidence_found(self, question: Question, ids: list[str | None]) -> float:
        found = len(question.gold.intersection(ids[: self.k]))
        return min(found, 1) if self.any_gold_will_do else found / len(question.gold)


@dataclass
class Answers(Suite):
    """A real history's questions. Any passage that holds an answer's terms is right."""

    terms: dict[str, list[list[str]]] = field(default_factory=dict)

    def evidence(self, question: Question, found: Candidates) -> np.ndarray:
        ids = (found.chunks + 1).tolist()
        texts = chunks.texts(self.db, ids)
        right = set(holding(list(texts.values()), self.terms[question.text]))
        return np.array([texts[it] in right for it in ids], int)

    def score(self, question: Question, **options: object) -> float:
        return bool(holding([hit.text for hit in self.hits(question, **options)], self.terms[question.text]))


def answers(history: History, engram: Engram) -> Answers:
    """All in one fold, so that leaving a fold out leaves the repository out."""
    rows = [row for name in ("questions", "questions_for_fitting") for row in cases.labelled(name, history.name)]
    now = datetime.fromisoformat(history.now)
    questions = [Question(row["question"], (), None, now, row["kind"], history.name) for row in rows]
    suite = Answers(history.name, 10, engram, questions, terms={row["question"]: row["terms"] for row in rows})
    suite.folds = np.full(len(rows), FOR_TUNING.index(history.name))
    return suite


def public(name: str, data: Path, work: Path) -> Suite:
    dataset = datasets.LOADERS[name](data)
    (work / name).mkdir(parents=True, exist_ok=True)
    engram = _synced(work / name, datasets.write_transcript(dataset, work / name / "transcript.jsonl"))
    return Suite(name, dataset.k, engram, [question for question in dataset.questions if question.evidence])


def coding(labels: str, data: Path, work: Path) -> Suite:
    questions = [
        Question(row["question"], tuple(row["gold"]), None, CODING_NOW, row["kind"], row["question"])
        for row in labelled(labels)
    ]
    return Suite(
        labels, 10, _synced(work / "coding", data / "transcripts/claude-code"), questions, any_gold_will_do=True
    )


def labelled(name: str) -> list[dict]:
    return [json.loads(line) for line in (LABELS / f"{name}.jsonl").read_text("utf-8").splitlines()]


@contextmanager
def using(table: weights.Weights) -> Iterator[None]:
    shipped, weights.SHIPPED = weights.SHIPPED, table
    try:
        yield
    finally:
        weights.SHIPPED = shipped


def _synced(folder: Path, transcripts: Path) -> Engram:
    engram = Engram(folder)
    synced = engram.sync(transcripts)
    if synced.problems or synced.unembedded:
        raise SystemExit(f"{transcripts} did not sync whole: {synced.problems or synced.notes}")
    return engram
