"""The engine, and the calls that make one of their own."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, cast, overload

from anfer import _core
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._report import Report, report_of
from anfer._types import Attribute, Operand, Type

if TYPE_CHECKING:
    from onnx import ModelProto
    from typing_extensions import Unpack

Path: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview
Rule: TypeAlias = Callable[[_core.RuleCall], Type | str | Sequence[Operand]]
"""Gives a custom operator's output, or a list of its outputs."""


class OperatorOptions(TypedDict, total=False):
    """The keyword arguments of `Engine.infer_operator`.

    Attributes:
        assume: Conditions that are taken as true, such as ``"height % 32 == 0"``.
        no_assume: Leaves unknown the sizes that need an assumption.
        signatures: One-line signatures of custom operators.
        rules: Functions for custom operators, by ``"domain::Name"``.
    """

    assume: str | Sequence[str]
    no_assume: bool
    signatures: str | Sequence[str]
    rules: Mapping[str, Rule]


class Options(OperatorOptions, total=False):
    """The keyword arguments of `analyze` and `infer_shapes`: `OperatorOptions` and these.

    Attributes:
        dims: Binds names of sizes to numbers or formulas.
        inputs: Replaces the declared types of inputs.
        strict: Makes an unknown operator an error.
        trust_defaults: Reads overridable initializers as constants.
        trust_annotations: Takes from the model's annotations what inference cannot find.
        max_contexts: How many distinct calls are analysed before `Error` is raised.
        timeout: Seconds after which the analysis raises `Error`.
    """

    dims: Mapping[str, int | str]
    inputs: Mapping[str, Type | str]
    strict: bool
    trust_defaults: bool
    trust_annotations: bool
    max_contexts: int
    timeout: float


class FunctionOptions(TypedDict, total=False):
    """The keyword arguments of `analyze` for a function.

    Attributes:
        assume: Conditions that are taken as true.
        dims: Binds names of sizes to numbers or formulas.
        keywords: The function's own keyword arguments.
    """

    assume: str | Sequence[str]
    dims: Mapping[str, int | str]
    keywords: Mapping[str, Any]


class SimplifyOptions(Options, total=False):
    """The keyword arguments of `simplify`, beside those of `Options`.

    Attributes:
        values: NumPy arrays to which inputs are fixed.
        freeze_defaults: Makes constants of the initializers that are listed as inputs.
        inline_functions: Inlines the model's local functions.
        drop_unread_inputs: Removes the inputs that nothing reads.
        from_values: Values of the main graph that become inputs.
        to_values: Values of the main graph that replace the outputs.
        static: Raises `Error` unless every size in the result is a number.
        skip: Names of passes that do not run.
        max_growth: The bytes that a folded constant may add.
        check: Compares both models' outputs on sample inputs.
    """

    values: Mapping[str, object]
    freeze_defaults: bool
    inline_functions: bool
    drop_unread_inputs: bool
    from_values: Sequence[str]
    to_values: Sequence[str]
    static: bool
    skip: Sequence[str]
    max_growth: int
    check: bool


_SIMPLIFY_DEFAULTS: SimplifyOptions = {
    "values": {},
    "freeze_defaults": False,
    "inline_functions": False,
    "drop_unread_inputs": False,
    "from_values": (),
    "to_values": (),
    "static": False,
    "skip": (),
    "max_growth": 64 << 10,
    "check": False,
}


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _native(options: Options) -> _core.Options:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    native = _core.Options(
        not options.get("no_assume"),
        bool(options.get("strict")),
        bool(options.get("trust_defaults")),
        bool(options.get("trust_annotations")),
        _listed(options.get("assume") or ()),
    )
    for name, size in (options.get("dims") or {}).items():
        native.set_dim(name, size)
    for name, type_ in (options.get("inputs") or {}).items():
        native.set_input(name, type_)
    for signature in _listed(options.get("signatures") or ()):
        native.add_signatures(signature)
    for name, rule in (options.get("rules") or {}).items():
        native.add_rule(name, rule, Type)
    if (most := options.get("max_contexts")) is not None:
        native.set_max_contexts(most)
    if (timeout := options.get("timeout")) is not None:
        native.set_timeout(timeout)
    return native


def _program(model: ModelProto | Bytes | Path, limits: _core.Limits) -> _core.Program:
    if isinstance(model, bytes | bytearray | memoryview):
        return _core.Program.view(bytes(model), limits)
    if isinstance(model, str | os.PathLike):
        return _core.Program.load(encode_path(model), limits)
    if not hasattr(model, "ir_version"):
        raise TypeError(f"expected a ModelProto, bytes or a path, not {type(model).__name__}")
    return _core.Program.view(model.SerializeToString(), limits)


def encode_path(path: Path) -> bytes:
    """Spell a path for the extension module, to which "-" is a standard stream."""
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return b"./-" if encoded == b"-" else encoded


def _raise_or_warn(result: _core.Result) -> None:
    diagnostics = [Diagnostic(*fields) for fields in result.diagnostics()]
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise Error(*errors)
    if diagnostics:
        more = f" (and {len(diagnostics) - 1} more)" if len(diagnostics) > 1 else ""
        warnings.warn(diagnostics[0].text + more, InferenceWarning, stacklevel=3)


class Engine:
    """Analyses models, and keeps its caches between them.

    Many threads may share one engine. Its calls release the GIL and answer Ctrl-C.

    Args:
        threads: The most threads that work for the engine; by default one for each core.
        limits: Changes the most ``nesting``, ``nodes``, ``rank`` or ``formula`` size allowed.
    """

    def __init__(self, threads: int | None = None, limits: Mapping[str, int] | None = None) -> None:
        self._arguments = (threads, dict(limits or {}))
        self._limits = _core.Limits()
        for name, most in self._arguments[1].items():
            setattr(self._limits, name, most)
        self._engine = _core.Engine(threads or 0, self._limits)

    def __reduce__(self) -> tuple[type[Engine], tuple[int | None, dict[str, int]]]:
        return Engine, self._arguments

    def _infer(self, model: ModelProto | Bytes | Path, options: Options) -> _core.Result:
        native = _native(options)
        return self._engine.infer(_program(model, self._limits), native)

    @overload
    def analyze(self, model: ModelProto | Bytes | Path, **options: Unpack[Options]) -> Report: ...
    @overload
    def analyze(
        self, model: Callable[..., Any], *arguments: Any, **options: Unpack[FunctionOptions]
    ) -> Report: ...
    def analyze(self, model: Any, *arguments: Any, **options: Any) -> Report:
        """Find the type and shape of every value of a model, an ``.anf`` program or a function.

        A function is followed by its arguments: types such as ``"f32[batch, 768]"``, constants, or
        tuples, lists and dictionaries of those. It is not run.

        Faults that analysis finds are the report's diagnostics. A model that cannot be read, or
        `Options` that do not fit it, raise `Error`.
        """
        if callable(model):
            from anfer._jit.api import analyze

            return analyze(model, arguments, **options)
        if arguments:
            raise TypeError("only a function is followed by its arguments")
        return report_of(self._infer(model, cast(Options, options)))

    @overload
    def infer_shapes(self, model: Bytes | Path, **options: Unpack[Options]) -> bytes: ...
    @overload
    def infer_shapes(self, model: ModelProto, **options: Unpack[Options]) -> ModelProto: ...
    def infer_shapes(
        self, model: ModelProto | Bytes | Path, **options: Unpack[Options]
    ) -> ModelProto | bytes:
        """Return the model with the type and shape of every value written in.

        A ModelProto gives a new ModelProto; bytes and a path give bytes. A model that provably
        fails raises `Error`, and an unknown operator gives an `InferenceWarning`.
        """
        result = self._infer(model, options)
        _raise_or_warn(result)
        if isinstance(model, bytes | bytearray | memoryview | str | os.PathLike):
            return result.annotated()
        annotated: ModelProto = type(model).FromString(result.annotated())
        return annotated

    @overload
    def simplify(self, model: Bytes | Path, **options: Unpack[SimplifyOptions]) -> bytes: ...
    @overload
    def simplify(self, model: ModelProto, **options: Unpack[SimplifyOptions]) -> ModelProto: ...
    def simplify(
        self, model: ModelProto | Bytes | Path, **options: Unpack[SimplifyOptions]
    ) -> ModelProto | bytes:
        """Return a simpler model that gives the same outputs wherever this one succeeds.

        A ModelProto gives a new ModelProto; bytes and a path give bytes. External data stay where
        they are. A model that provably fails raises `Error`.
        """
        rest = dict(options)
        settings = {name: rest.pop(name, value) for name, value in _SIMPLIFY_DEFAULTS.items()}
        simplified = self._engine.simplify(
            _program(model, self._limits), _native(cast(Options, rest)), settings
        )
        if isinstance(model, bytes | bytearray | memoryview | str | os.PathLike):
            return simplified
        parsed: ModelProto = type(model).FromString(simplified)
        return parsed

    def infer_operator(
        self,
        name: str,
        inputs: Sequence[Operand],
        attributes: Mapping[str, Attribute] | None = None,
        outputs: int = 1,
        version: int = 0,
        **options: Unpack[OperatorOptions],
    ) -> list[Type]:
        """Infer the outputs of one operator, without a graph. Raises `Error` if it must fail.

        Args:
            name: ``"Conv"``, or ``"domain::Name"`` outside ONNX's own domain.
            inputs: Each a `Type`, its text, a list of sizes for an int64 vector, or None.
            attributes: Numbers, strings, lists of those, or NumPy arrays.
            outputs: How many outputs the node has.
            version: Of the domain's operator set; by default the newest.
            **options: See `OperatorOptions`.
        """
        native = _native(cast(Options, options)) if options else None
        return self._engine.infer_operator(name, inputs, attributes, outputs, version, native, Type)


@overload
def analyze(model: ModelProto | Bytes | Path, **options: Unpack[Options]) -> Report: ...
@overload
def analyze(
    model: Callable[..., Any], *arguments: Any, **options: Unpack[FunctionOptions]
) -> Report: ...
def analyze(model: Any, *arguments: Any, **options: Any) -> Report:
    """Do what `Engine.analyze` does, from empty caches."""
    return Engine().analyze(model, *arguments, **options)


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
