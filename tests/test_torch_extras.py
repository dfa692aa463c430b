"""The backends that need torch, each with a real model."""

import os
import shutil
import sys
from importlib.util import find_spec

import pytest
from huggingface_hub import hf_hub_download

from engram import Engram, EngramError
from tests.support import said, write_lines

INSTALLED = find_spec("sentence_transformers") and find_spec("FlagEmbedding")
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LINES = [
    said("My puppy keeps chewing the furniture.", id="dog", conversation="a"),
    said("The database server ran out of disk space.", id="disk", conversation="b"),
    said("The 3 people from Berlin watched it live.", id="echo", conversation="c"),
    said("The population of Berlin is 3.7 million people.", id="answer", conversation="d"),
]
needs_torch = pytest.mark.skipif(
    not INSTALLED and not os.environ.get("CI"), reason="the torch extras are not installed"
)
# On one worker, so that torch is imported once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]


@needs_torch
@pytest.mark.parametrize(
    ("model", "dims", "query"),
    [
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 0, "犬が家具を噛む"),
        ("flag:sentence-transformers/all-MiniLM-L6-v2", 256, "a dog that gnaws at chairs"),
    ],
)
def test_reindex_changes_the_stores_model(engram, tmp_path, model, dims, query):
    engram.sync(write_lines(tmp_path / "history.jsonl", LINES))
    assert engram.reindex(model, dims).embedded == len(LINES)
    for reader in engram, Engram():
        assert reader.recall(query).hits[0].message_id == "dog"
        assert reader.stats().model == model
        reader.close()


@needs_torch
@pytest.mark.parametrize("model", [CROSS_ENCODER, f"flag:{CROSS_ENCODER}"])
def test_reranking_lifts_the_answer_over_an_echo_of_the_question(tmp_path, monkeypatch, model):
    monkeypatch.setenv("ENGRAM_RERANK_MODEL", model)
    monkeypatch.setenv("ENGRAM_RERANK_ENABLED", "true")
    with Engram() as engram:
        engram.sync(write_lines(tmp_path / "history.jsonl", LINES))
        firsts = [
            engram.recall("How many people live in Berlin?", rerank=it).hits[0].message_id for it in (False, None)
        ]
    assert firsts == ["echo", "answer"]


@needs_torch
@pytest.mark.parametrize("backend", ["", "flag:"])
def test_a_model_without_its_tokenizer_is_refused(keyword_engram, tmp_path, backend):
    for name in "config.json", "model.safetensors":
        shutil.copy(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name), tmp_path / name)
    with pytest.raises(EngramError, match="tokenizer's files are missing"):
        keyword_engram.reindex(f"{backend}{tmp_path}")


def test_a_missing_extra_gives_an_install_hint(keyword_engram, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(EngramError, match=r'pip install "\.\[sentence-transformers\]"'):
        keyword_engram.reindex("sentence-transformers/all-MiniLM-L6-v2")
