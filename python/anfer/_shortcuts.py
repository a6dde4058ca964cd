"""Each method of `Engine` as a function, which makes an engine of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from anfer import _core
from anfer._backends import Backend
from anfer._batching import Batchability, Unfrozen
from anfer._cost import Cost
from anfer._deploying import Diff, Profile, Range
from anfer._engine import Bytes, Engine, Model, Names, Path
from anfer._options import FunctionOptions, ModuleOptions, Options, SimplifyOptions
from anfer._page import Page
from anfer._ranges import Half, InputRanges, Ranges
from anfer._report import Report
from anfer._walk import Context

if TYPE_CHECKING:
    from onnx import ModelProto
    from typing_extensions import Unpack


@overload
def analyze(
    model: ModelProto | Bytes | Path | _core.Program, **options: Unpack[Options]
) -> Report: ...
@overload
def analyze(
    model: Callable[..., Any], *arguments: Any, **options: Unpack[FunctionOptions]
) -> Report: ...
@overload
def analyze(
    model: Callable[..., Any], *arguments: Any, **options: Unpack[ModuleOptions]
) -> Report: ...
def analyze(model: Any, *arguments: Any, **options: Any) -> Report:
    """Do what `Engine.analyze` does, from empty caches."""
    return Engine().analyze(model, *arguments, **options)


infer = analyze


def explain(model: Model, value: str, **options: Unpack[Options]) -> str:
    """Do what `Engine.explain` does, from empty caches."""
    return Engine().explain(model, value, **options)


def view(model: Any, *arguments: Any, **options: Any) -> Page:
    """Do what `Engine.view` does, from empty caches."""
    return Engine().view(model, *arguments, **options)


def cost(model: Model, fit: int | str | None = None, **options: Unpack[Options]) -> Cost:
    """Do what `Engine.cost` does, from empty caches."""
    return Engine().cost(model, fit, **options)


def diff(old: Model, new: Model, **options: Unpack[Options]) -> Diff:
    """Do what `Engine.diff` does, from empty caches."""
    return Engine().diff(old, new, **options)


def profile(
    model: Model, ranges: Mapping[str, Range] | None = None, **options: Unpack[Options]
) -> Profile:
    """Do what `Engine.profile` does, from empty caches."""
    return Engine().profile(model, ranges, **options)


def batchable(model: Model, batch: str | None = None, **options: Unpack[Options]) -> Batchability:
    """Do what `Engine.batchable` does, from empty caches."""
    return Engine().batchable(model, batch, **options)


@overload
def unfreeze(
    model: Bytes | Path,
    batch: str = "batch",
    shared: Names = (),
    free: Names = (),
    **options: Unpack[Options],
) -> Unfrozen[bytes]: ...
@overload
def unfreeze(
    model: ModelProto,
    batch: str = "batch",
    shared: Names = (),
    free: Names = (),
    **options: Unpack[Options],
) -> Unfrozen[ModelProto]: ...
def unfreeze(
    model: ModelProto | Bytes | Path,
    batch: str = "batch",
    shared: Names = (),
    free: Names = (),
    **options: Unpack[Options],
) -> Unfrozen[Any]:
    """Do what `Engine.unfreeze` does, from empty caches."""
    return Engine().unfreeze(model, batch, shared, free, **options)


def ranges(
    model: Any, *arguments: Any, ranges: InputRanges | None = None, **options: Any
) -> Ranges:
    """Do what `Engine.ranges` does, from empty caches."""
    return Engine().ranges(model, *arguments, ranges=ranges, **options)


def half(model: Model, output: Path | None = None, **options: Any) -> Half[Any]:
    """Do what `Engine.half` does, from empty caches."""
    return Engine().half(model, output, **options)


def specialize(model: Model, **options: Unpack[Options]) -> str:
    """Do what `Engine.specialize` does, from empty caches."""
    return Engine().specialize(model, **options)


def opt(
    model: Model,
    passes: str | Sequence[str] | None = None,
    skip: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> str:
    """Do what `Engine.opt` does, from empty caches."""
    return Engine().opt(model, passes, skip, **options)


def run(
    model: Model,
    arguments: Mapping[str, Any] | None = None,
    backend: str | Backend = "native",
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Do what `Engine.run` does, from empty caches."""
    return Engine().run(model, arguments, backend, **options)


def walk(model: Any, *arguments: Any, **options: Any) -> list[Context]:
    """Do what `Engine.walk` does, from empty caches."""
    return Engine().walk(model, *arguments, **options)


@overload
def infer_shapes(model: Bytes | Path, **options: Unpack[Options]) -> bytes: ...
@overload
def infer_shapes(model: ModelProto, **options: Unpack[Options]) -> ModelProto: ...
def infer_shapes(
    model: ModelProto | Bytes | Path, **options: Unpack[Options]
) -> ModelProto | bytes:
    """Do what `Engine.infer_shapes` does, from empty caches."""
    return Engine().infer_shapes(model, **options)


@overload
def simplify(model: Bytes | Path, **options: Unpack[SimplifyOptions]) -> bytes: ...
@overload
def simplify(model: ModelProto, **options: Unpack[SimplifyOptions]) -> ModelProto: ...
def simplify(
    model: ModelProto | Bytes | Path, **options: Unpack[SimplifyOptions]
) -> ModelProto | bytes:
    """Do what `Engine.simplify` does, from empty caches."""
    return Engine().simplify(model, **options)
