"""Backends that need torch, and so an extra."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engram.core.embeddings.base import Embedder, Floats
from engram.core.errors import ModelUnavailable
from engram.core.paths import expanded

_EXTRAS = {"sentence_transformers": "sentence-transformers", "FlagEmbedding": "flag-embedding"}


def library(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        hint = f'{module} is not installed: in a clone of Engram, run pip install ".[{_EXTRAS[module]}]"'
        raise ModelUnavailable(hint) from error


def pretrained(load: Callable[[str], Any], model: str, *, download: bool) -> Any:
    """Load from the cache's folder where there is one: given a name, these libraries ask the hub at every start."""
    from huggingface_hub import hf_hub_download
    from transformers.utils import logging

    logging.disable_progress_bar()
    if (folder := expanded(model)).is_absolute():
        return _whole(load(str(folder)))
    try:
        return _whole(load(str(Path(hf_hub_download(model, "config.json", local_files_only=True)).parent)))
    except OSError:
        if not download:
            raise
    return _whole(load(model))


def _whole(model: Any) -> Any:
    """Where a download stopped before the tokenizer, transformers makes up one to which every word is unknown."""
    special = getattr(model.tokenizer, "all_special_ids", None)
    if special and len(model.tokenizer) <= len(special):
        raise OSError("its tokenizer's files are missing")
    return model


class SentenceTransformersEmbedder(Embedder):
    def __init__(self, model: str, dimensions: int, *, download: bool) -> None:
        super().__init__(model, dimensions)
        self._model = pretrained(library("sentence_transformers").SentenceTransformer, model, download=download)

    def _encode(self, texts: list[str]) -> Floats:
        vectors: Floats = self._model.encode(texts, prompt="", show_progress_bar=False)
        return vectors


class FlagEmbedder(Embedder):
    """For the BGE family, whose vector is that of the first token."""

    def __init__(self, model: str, dimensions: int, *, download: bool) -> None:
        super().__init__(model, dimensions)
        flag_model = library("FlagEmbedding").FlagModel
        self._model = pretrained(lambda source: flag_model(source, use_fp16=False), model, download=download)

    def _encode(self, texts: list[str]) -> Floats:
        vectors: Floats = self._model.encode(texts)
        return vectors
