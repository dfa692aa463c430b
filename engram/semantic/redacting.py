"""Redacts the texts of a memory or a commitment that is given by its fields."""

from collections.abc import Callable, Mapping
from typing import Any

from engram.core.redaction import redact
from engram.semantic.language import topics


def changed_texts(fields: Mapping[str, Any], clean: Callable[[str], str] = redact) -> dict[str, Any]:
    """Those that held a secret, without it."""
    texts = (name for name in ("content", "title", "context", "action") if fields.get(name))
    changed: dict[str, Any] = {name: kept for name in texts if (kept := clean(fields[name])) != fields[name]}
    if (tags := tuple(map(clean, fields.get("tags", ())))) != tuple(fields.get("tags", ())):
        changed["tags"] = tuple(dict.fromkeys(tags))
    if (key := fields.get("topic_key")) and (kept := clean(key)) != key:
        changed["topic_key"] = topics.normal(kept)
    return changed
