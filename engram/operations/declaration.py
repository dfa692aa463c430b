"""An operation is declared once, as a typed function of a `Session`. Every interface derives from that."""

import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from types import ModuleType
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, cast, get_type_hints

import msgspec

from engram.core.caller import Caller
from engram.core.errors import Forbidden, InvalidInput
from engram.core.progress import rare_collections
from engram.core.store import guard_against_restore
from engram.operations import indexing
from engram.operations.session import Session

# Python callers may pass the richer types; the operation always receives text.
if TYPE_CHECKING:
    Location = str | os.PathLike[str]
    Moment = str | date
else:
    Location = Moment = str

Profile = Literal["core", "agent", "admin", "web"]  # The web UI's own are REST routes only.
Effect = Literal["reads", "writes", "destroys"]
P = ParamSpec("P")
R = TypeVar("R")


def about(description: str, **limits: Any) -> msgspec.Meta:
    """Describe a parameter, inside `Annotated`, with any of msgspec's constraints."""
    return msgspec.Meta(description=description, **limits)


@dataclass(frozen=True, eq=False)
class Operation:
    function: Callable[..., Any]
    name: str
    profile: Profile
    effect: Effect
    command: str  # Its words on the command line.
    positional: tuple[str, ...]  # The parameters that are arguments there, not options.
    aliases: Mapping[str, str]  # Parameters that have another name in JSON.
    long: bool  # It can take minutes. The server runs it apart from other calls, and only for the user.
    stays_in_scopes: bool  # It touches only the caller's scopes and project, so a limited token may run it.
    indexes_itself: bool  # Otherwise `indexing.afterwards` follows a write.

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @functools.cached_property
    def parameters(self) -> type[msgspec.Struct]:
        hints = get_type_hints(self.function, include_extras=True)
        fields = [
            (name, hints[name]) if given.default is given.empty else (name, hints[name], given.default)
            for name, given in list(inspect.signature(self.function).parameters.items())[1:]
        ]
        return msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True, rename=dict(self.aliases))

    @functools.cached_property
    def result(self) -> Any:
        return get_type_hints(self.function, include_extras=True)["return"]

    @functools.cached_property
    def schema(self) -> dict[str, Any]:
        """The parameters as one self-contained JSON Schema."""
        (schema,), components = msgspec.json.schema_components([self.parameters], ref_template="{name}")
        return cast(dict[str, Any], _compact(schema, components))

    def refusal(self, caller: Caller) -> str | None:
        """Why this caller may not run it."""
        if not caller.token:
            needs_admin = self.profile == "admin" and self.effect != "reads"
            return f"{self.name} needs the admin profile." if needs_admin and not caller.admin else None
        if not self.stays_in_scopes:
            return f"{self.name} reaches beyond this token's scopes. It needs the local token."
        return None if self.effect == "reads" or caller.token.writes else f"This token only reads; {self.name} writes."

    def admit(self, caller: Caller, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The function's keywords, if the caller may run it with these arguments."""
        if refusal := self.refusal(caller):
            raise Forbidden(refusal)
        return msgspec.structs.asdict(self._validate(arguments))

    def __call__(self, session: Session, arguments: Mapping[str, Any]) -> Any:
        if self.effect == "reads" and "caller" not in vars(session):  # `health` must run on broken settings too.
            keywords = msgspec.structs.asdict(self._validate(arguments))
        else:
            keywords = self.admit(session.caller, arguments)
        is_indexed = self.effect != "reads" and not self.indexes_itself
        with (
            rare_collections() if self.long else nullcontext(),
            indexing.afterwards(session) if is_indexed else nullcontext(),
            guard_against_restore(),
        ):
            return self.function(session, **keywords)

    def _validate(self, arguments: Mapping[str, Any]) -> msgspec.Struct:
        properties = self.schema["properties"]
        try:
            given = {
                self.aliases.get(name, name): _tidy(msgspec.to_builtins(value, enc_hook=os.fspath))
                for name, value in arguments.items()
                if value is not None
            }
            for name, value in given.items():
                if isinstance(value, str) and properties.get(name, {}).get("type") == "array":
                    given[name] = [value]
            return msgspec.convert(given, self.parameters, strict=False)
        except (msgspec.ValidationError, TypeError) as error:
            raise InvalidInput(_explain(str(error), properties)) from error
        except RecursionError as error:
            raise InvalidInput("The arguments are nested too deeply.") from error


def operation(
    profile: Profile = "admin",
    effect: Effect = "reads",
    *,
    name: str | None = None,
    command: str | None = None,
    positional: tuple[str, ...] = (),
    aliases: Mapping[str, str] | None = None,
    long: bool = False,
    stays_in_scopes: bool = False,
    indexes_itself: bool = False,
) -> Callable[[Callable[Concatenate[Session, P], R]], Callable[Concatenate[Session, P], R]]:
    def declare(function: Callable[Concatenate[Session, P], R]) -> Callable[Concatenate[Session, P], R]:
        public = name or function.__name__
        words = command or public.replace("_", "-")
        declared = Operation(
            function, public, profile, effect, words, positional, aliases or {}, long, stays_in_scopes, indexes_itself
        )
        names = function.__code__.co_varnames[1 : function.__code__.co_argcount]

        @functools.wraps(function)
        def method(session: Session, /, *arguments: P.args, **keywords: P.kwargs) -> R:
            if len(arguments) > len(names):
                raise InvalidInput(f"{declared.name} takes at most {len(names)} arguments by position.")
            return cast(R, declared(session, dict(zip(names, arguments, strict=False)) | keywords))

        method.operation = declared  # type: ignore[attr-defined]
        return method

    return declare


def declared_in(namespace: type | ModuleType) -> dict[str, Operation]:
    functions = filter(inspect.isfunction, vars(namespace).values())
    return {it.operation.name: it.operation for it in functions if hasattr(it, "operation")}


def in_profiles(operations: Mapping[str, Operation], selection: str) -> list[Operation]:
    """The operations named by a comma-separated list of profiles, `all` and names."""
    groups = {
        profile: [name for name, it in operations.items() if it.profile == profile]
        for profile in ("core", "agent", "admin")
    }
    groups |= {"agent": groups["core"] + groups["agent"], "all": list(operations)}
    names = [name for word in selection.lower().replace(",", " ").split() for name in groups.get(word, [word])]
    if unknown := [name for name in names or [selection] if name not in operations]:
        raise InvalidInput(f"There is no tool or profile {unknown[0]!r}. The profiles are {', '.join(groups)}.")
    return [operations[name] for name in dict.fromkeys(names)]


def _tidy(value: Any) -> Any:
    """Without what SQLite and the models can't take: NUL, and halves of surrogate pairs."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode().replace("\0", "")
    if isinstance(value, dict):
        return {name: _tidy(inner) for name, inner in value.items()}
    return [_tidy(inner) for inner in value] if isinstance(value, list | tuple) else value


def _compact(node: Any, components: Mapping[str, Any]) -> Any:
    """Inline the references, and drop what tells a model nothing. An optional parameter is left out, not null."""
    if not isinstance(node, dict):
        return node
    if choices := [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]:
        rest = {key: value for key, value in node.items() if key != "anyOf"}
        node = choices[0] | rest if len(choices) == 1 else node
    node = components.get(node.get("$ref", ""), {}) | node
    compact = {
        key: _compact(value, components)
        for key, value in node.items()
        if key not in ("$ref", "title", "additionalProperties", "properties") and value not in (None, [], (), "")
    }
    if "properties" in node:
        compact["properties"] = {name: _compact(inner, components) for name, inner in node["properties"].items()}
    return compact


def _explain(problem: str, properties: Mapping[str, Any]) -> str:
    if "unknown field" in problem and " - at " not in problem:
        return f"Unknown argument {problem.rpartition(' ')[2]}. The arguments are {', '.join(properties) or 'none'}."
    problem = problem.replace("Object missing required field", "Missing argument")
    if not (located := re.fullmatch(r"(.*) - at `\$\.((\w+).*)`", problem, re.S)):
        return problem
    schema = properties[located[3]]
    return f"Wrong {located[2]}: {_wanted(schema) or located[1][:200]}"


def _wanted(schema: Mapping[str, Any]) -> str | None:
    if choices := schema.get("items", schema).get("enum"):
        return f"choose from {', '.join(choices)}"
    if number := {"integer": "a whole number", "number": "a number"}.get(schema.get("type", "")):
        bounds = (f" {word} {schema[it]}" for word, it in (("from", "minimum"), ("up to", "maximum")) if it in schema)
        return f"give {number}{''.join(bounds)}"
    return None
