"""The default backend: a quantized, mean-pooled transformer on onnxruntime."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from engram.core.embeddings.base import Embedder, Floats, PendingReading, Reading

_MOST_TOKENS = 512
# Larger batches are no faster on a CPU, and their buffers stay with the process.
_TOKENS_A_BATCH = 1024
_MOST_THREADS = 4


class OnnxEmbedder(Embedder):
    def __init__(self, model: str, dimensions: int, weights: Path, tokenizer: Path) -> None:
        super().__init__(model, dimensions)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()  # For a program that imported onnxruntime before Engram.
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = min(os.cpu_count() or 1, _MOST_THREADS)
        # Spinning threads would take the cores from whatever runs between two calls.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def begin_reading(self, text: str) -> PendingReading:
        """The model runs outside Python's lock, so a search looks up its words meanwhile."""
        reading: Future[Reading] = Future()

        def read() -> None:
            try:
                reading.set_result(self.read(text))
            except Exception as error:
                reading.set_exception(error)

        Thread(target=read).start()  # A pool would hang after a fork, and refuse work once the main thread has ended.
        return reading.result

    def _encode(self, texts: list[str]) -> Floats:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        vectors: dict[int, Floats] = {}
        for batch in _batches_by_length(tokens):
            vectors.update(zip(batch, self._states([tokens[row] for row in batch]).sum(axis=1), strict=True))
        return np.stack([vectors[row] for row in range(len(texts))])

    def _read(self, text: str) -> tuple[Floats, list[int], Floats]:
        encoding = self._tokenizer.encode(text)
        states = self._states([encoding.ids])
        return states.sum(axis=1), [start for start, _ in encoding.offsets[1:-1]], states[0, 1:-1]

    def _states(self, tokens: list[list[int]]) -> Floats:
        """A vector for each token of each text, and zeros for padding."""
        lengths = np.array([len(row) for row in tokens])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        feed = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        states[~mask] = 0
        return np.asarray(states, np.float32)


def _batches_by_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Rows of like length together, so that little is spent on padding."""
    rows = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
    while rows:
        longest = len(tokens[rows[0]])
        batch = [row for row in rows[: _TOKENS_A_BATCH // longest] if len(tokens[row]) >= 0.9 * longest]
        yield batch
        rows = rows[len(batch) :]
