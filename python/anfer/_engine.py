"""The engine, whose methods are the package's tools."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast, overload

from anfer import _compilers, _core
from anfer._backends import Backend
from anfer._batching import Batchability, Unfrozen, batchability_of, unfrozen_of
from anfer._cost import Cost, cost_of
from anfer._deploying import Diff, Profile, Range, diff_of, native_ranges, profile_of
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._options import (
    SIMPLIFY_DEFAULTS,
    FunctionOptions,
    ModuleOptions,
    OperatorOptions,
    Options,
    Sample,
    SimplifyOptions,
    encode_path,
    listed,
    native_options,
    refuse_unknown,
)
from anfer._page import Page, title_of
from anfer._ranges import Half, InputRanges, Ranges, half_of, native_domain, ranges_of
from anfer._report import Report, report_of
from anfer._types import Attribute, Operand, Type
from anfer._walk import Context, contexts_of

if TYPE_CHECKING:
    from onnx import ModelProto
    from typing_extensions import Unpack

    from anfer._torch.analysis import Analysis

Path: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview
Names: TypeAlias = str | Sequence[str]
Model: TypeAlias = "ModelProto | Bytes | Path | _core.Program"

_BYTES = (bytes, bytearray, memoryview)
_OPERATOR_MEMO_ENTRIES = 8192


def _serialized(model: ModelProto | Bytes) -> bytes:
    if isinstance(model, _BYTES):
        return bytes(model)
    if not hasattr(model, "ir_version"):
        raise TypeError(f"expected a ModelProto, bytes or a path, not {type(model).__name__}")
    serialized: bytes = model.SerializeToString()
    return serialized


def _in_form_of(model: Model, serialized: bytes) -> Any:
    """Give a ModelProto for a ModelProto, and bytes for anything else."""
    if isinstance(model, (*_BYTES, str, os.PathLike, _core.Program)):
        return serialized
    return type(model).FromString(serialized)


def _raise_errors(diagnostics: Sequence[Diagnostic]) -> None:
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise Error(*errors)


def _raise_or_warn(found: list[tuple[str, str, str, str, str, str]]) -> None:
    diagnostics = [Diagnostic(*fields) for fields in found]
    _raise_errors(diagnostics)
    if diagnostics:
        more = f" (and {len(diagnostics) - 1} more)" if len(diagnostics) > 1 else ""
        warnings.warn(diagnostics[0].text + more, InferenceWarning, stacklevel=3)


def is_module(model: Any) -> bool:
    """Whoever has a module has imported PyTorch, so this need not."""
    return isinstance(model, getattr(sys.modules.get("torch.nn"), "Module", ()))


def _type_of(argument: Any) -> Type:
    scalars = {bool: "bool", int: "int64", float: "float64"}
    if type(argument) in scalars:
        return Type(scalars[type(argument)], (), "scalar")
    return Type(argument.dtype.name, argument.shape)


class Engine:
    """Analyses models, and keeps its caches between them.

    Many threads may share one engine. Its calls release the GIL and answer Ctrl-C.

    Args:
        threads: The most threads that work for the engine; by default one for each core.
        limits: Changes the most ``nesting``, ``nodes``, ``rank`` or ``formula`` size allowed.
    """

    def __init__(self, threads: int | None = None, limits: Mapping[str, int] | None = None) -> None:
        self._arguments = (threads, dict(limits) if limits else {})
        native = _core.Limits() if limits else None
        for name, most in self._arguments[1].items():
            setattr(native, name, most)
        self._engine = _core.Engine(threads or 0, native)
        # Converting the types costs more than most rules do, so whole answers are kept.
        self._operator_memo: dict[bytes | None, list[Type]] = {}

    def __reduce__(self) -> tuple[type[Engine], tuple[int | None, dict[str, int]]]:
        return Engine, self._arguments

    def _program(self, model: Model) -> _core.Program:
        if isinstance(model, _core.Program):
            return model
        if isinstance(model, str | os.PathLike):
            return self._engine.load(encode_path(model))
        return self._engine.view(_serialized(model))

    def _infer(self, model: Model, options: Options) -> _core.Result:
        native = native_options(options)
        return self._engine.infer(self._program(model), native)

    def _analysis_of_module(
        self, module: Any, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Analysis:
        from anfer._torch.analysis import analyse

        if "domains" in options:
            raise TypeError("of a PyTorch module only the shapes are followed, and no other facts")
        refuse_unknown(options, ModuleOptions, "the analysis of a module has no option")
        return analyse(self._engine, module, arguments, cast(ModuleOptions, options))

    def _analysis(
        self, model: Any, arguments: Sequence[Any], options: dict[str, Any]
    ) -> tuple[_core.Result, list[Diagnostic]]:
        if is_module(model):
            return self._analysis_of_module(model, arguments, options)[:2]
        if callable(model):
            from anfer._jit.api import analysis_of

            refuse_unknown(options, FunctionOptions, "the analysis of a function has no option")
            return analysis_of(model, arguments, **options)
        if arguments:
            raise TypeError("only a function is followed by its arguments")
        result = self._infer(model, cast(Options, options))
        return result, [Diagnostic(*fields) for fields in result.diagnostics()]

    @overload
    def analyze(
        self, model: ModelProto | Bytes | Path | _core.Program, **options: Unpack[Options]
    ) -> Report: ...
    @overload
    def analyze(
        self, model: Callable[..., Any], *arguments: Any, **options: Unpack[FunctionOptions]
    ) -> Report: ...
    @overload
    def analyze(
        self, model: Callable[..., Any], *arguments: Any, **options: Unpack[ModuleOptions]
    ) -> Report: ...
    def analyze(self, model: Any, *arguments: Any, **options: Any) -> Report:
        """Find the type and shape of every value of a model, an ``.anf`` program or a function.

        A function or a ``torch.nn.Module`` is followed by its arguments: types such as
        ``"f32[batch, 768]"``, constants, or tuples, lists and dictionaries of those. It is not run.

        Faults that analysis finds are the report's diagnostics. A model that cannot be read, or
        `Options` that do not fit it, raise `Error`.
        """
        if is_module(model):
            from anfer._torch.report import report_of_module

            return report_of_module(
                self._engine, self._analysis_of_module(model, arguments, options)
            )
        return report_of(*self._analysis(model, arguments, options), options.get("domains") or ())

    infer = analyze

    def walk(self, model: Any, *arguments: Any, **options: Any) -> list[Context]:
        """Take what `analyze` takes, and give the contexts that the entry reaches, itself first."""
        result, _ = self._analysis(model, arguments, options)
        return contexts_of(result, tuple(options.get("domains") or ()))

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
        if not isinstance(model, _BYTES) and isinstance(model, str | os.PathLike | _core.Program):
            result = self._infer(model, options)
            _raise_or_warn(result.diagnostics())
            return result.annotated()
        native = native_options(options) if options else None
        diagnostics, annotated = self._engine.annotate(_serialized(model), native)
        if diagnostics:
            _raise_or_warn(diagnostics)
        return cast("ModelProto | bytes", _in_form_of(model, annotated))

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
        refuse_unknown(options, SimplifyOptions)
        rest = dict(options)
        settings = {name: rest.pop(name, value) for name, value in SIMPLIFY_DEFAULTS.items()}
        if samples := options.get("samples"):
            from anfer._checking import pack_samples

            settings["samples"] = pack_samples(samples)
        simplified, unchecked = self._engine.simplify(
            self._program(model), native_options(cast(Options, rest)), settings
        )
        for gap in unchecked:
            warnings.warn(f"not checked: {gap}", InferenceWarning, stacklevel=2)
        return cast("ModelProto | bytes", _in_form_of(model, simplified))

    def explain(self, model: Model, value: str, **options: Unpack[Options]) -> str:
        """Say which nodes made each of a value's sizes what it is."""
        return self._infer(model, options).explain(value)

    def view(
        self,
        model: Any,
        *arguments: Any,
        facts: bool = True,
        batch: str | None = None,
        ranges: InputRanges | None = None,
        **options: Any,
    ) -> Page:
        """Make a page that shows what `analyze` takes. A faulty program gets one too.

        With `facts` the page can also show where the batch goes and the bounds of every value, for
        which the weights are read. `batch` and `ranges` are as for `batchable` and `ranges`. A
        PyTorch module has no such facts.
        """
        domain = native_domain(ranges, not options.get("no_assume"), self._arguments[0] or 0)
        result, _ = self._analysis(model, arguments, options)
        # The program of a module has the shapes of its values, but does not compute them.
        facts = facts and not is_module(model)
        return Page(result.page(title_of(model), facts, batch or "", domain))

    def cost(self, model: Model, fit: int | str | None = None, **options: Unpack[Options]) -> Cost:
        """Count parameters, work and memory. A model that provably fails raises `Error`.

        With `fit`, such as ``"8GiB"``, it also finds the largest value of the one size left free.
        """
        result = self._infer(model, options)
        _raise_or_warn(result.diagnostics())
        return cost_of(*result.cost(None if fit is None else str(fit)))

    def diff(self, old: Model, new: Model, **options: Unpack[Options]) -> Diff:
        """Say whether `new` can replace `old`. A model that provably fails raises `Error`.

        `dims`, `inputs` and `assume` narrow the calls that count, and use the old model's names.
        """
        programs = self._program(old), self._program(new)
        return diff_of(*self._engine.diff(*programs, native_options(options)))

    def profile(
        self, model: Model, ranges: Mapping[str, Range] | None = None, **options: Unpack[Options]
    ) -> Profile:
        """Find the minimum, optimum and maximum input shapes that meet the requirements.

        A range is a number, ``(low, high)`` or ``(low, optimum, high)``. Where sizes compete, the
        earlier range wins. A size that has no range and follows no others raises `Error`.
        """
        return profile_of(*self._infer(model, options).profile(native_ranges(ranges or {})))

    def batchable(
        self, model: Model, batch: str | None = None, **options: Unpack[Options]
    ) -> Batchability:
        """Prove that the rows of a batch are independent, or else name the nodes that mix them.

        `batch` names a size of the inputs; by default it is the one on axis 0 of the first.
        """
        program = self._program(model)
        return batchability_of(
            *self._engine.batchable(program, native_options(options), batch or "")
        )

    @overload
    def unfreeze(
        self,
        model: Bytes | Path,
        batch: str = "batch",
        shared: Names = (),
        free: Names = (),
        **options: Unpack[Options],
    ) -> Unfrozen[bytes]: ...
    @overload
    def unfreeze(
        self,
        model: ModelProto,
        batch: str = "batch",
        shared: Names = (),
        free: Names = (),
        **options: Unpack[Options],
    ) -> Unfrozen[ModelProto]: ...
    def unfreeze(
        self,
        model: ModelProto | Bytes | Path,
        batch: str = "batch",
        shared: Names = (),
        free: Names = (),
        **options: Unpack[Options],
    ) -> Unfrozen[Any]:
        """Make a model for any batch that gives, for each row, what this one gives.

        Where that cannot be had, it raises `Error` with the node that stands in the way.

        Args:
            model: Its batch is a number. External data stay where they are.
            batch: The name that the batch's size gets.
            shared: Inputs that serve all rows, and keep their shapes.
            free: Other sizes to free, each like ``"image:2=height"``.
            **options: See `Options`.
        """
        program, native = self._program(model), native_options(options)
        made, report, summary = self._engine.unfreeze(
            program, native, batch, listed(shared), listed(free)
        )
        return unfrozen_of(_in_form_of(model, made), report, summary)

    def ranges(
        self, model: Any, *arguments: Any, ranges: InputRanges | None = None, **options: Any
    ) -> Ranges:
        """Bound every value of what `analyze` takes, and find what may go wrong.

        `ranges` gives ``(low, high)`` for inputs. A program that provably fails raises `Error`.
        """
        domain = native_domain(ranges, not options.get("no_assume"), self._arguments[0] or 0)
        if "domains" in options:
            raise TypeError("`ranges` takes no other domains")
        result, diagnostics = self._analysis(model, arguments, {**options, "domains": domain})
        _raise_errors(diagnostics)
        text, summary, others = domain.reports(result)
        _raise_or_warn(others)
        return ranges_of(text, summary)

    def half(
        self,
        model: Model,
        output: Path | None = None,
        *,
        ranges: InputRanges | None = None,
        samples: Sample | Sequence[Sample] = (),
        margin: float = 8,
        to: Literal["float16", "bfloat16"] = "float16",
        **options: Unpack[Options],
    ) -> Half[Any]:
        """Convert an ONNX model to half precision wherever that is safe.

        Args:
            model: Its inputs and outputs keep their types.
            output: A file to write, at any size. Without it, the result holds the model.
            ranges: ``(low, high)`` for inputs.
            samples: Real inputs, as arrays by name or ``.npz`` files.
            margin: Where there is no proof, a value fits if this times the largest that it took
                on the samples does.
            to: The half type.
            **options: See `Options`.
        """
        if to not in ("float16", "bfloat16"):
            raise ValueError(f"`to` must be 'float16' or 'bfloat16', not {to!r}")
        packed = []
        if samples:
            from anfer._checking import pack_samples

            packed = pack_samples(samples)
        path = b"" if output is None else encode_path(output) or b"."
        settings = native_domain(ranges), to == "bfloat16", packed, float(margin), path
        program, native = self._program(model), native_options(options)
        data, text, summary, diagnostics = self._engine.half(program, native, *settings)
        _raise_or_warn(diagnostics)
        return half_of(_in_form_of(model, data) if output is None else None, text, summary)

    def specialize(self, model: Model, **options: Unpack[Options]) -> str:
        """Give a text program with one typed graph for each distinct call."""
        return self.opt(model, "specialize", **options)

    def opt(
        self,
        model: Model,
        passes: str | Sequence[str] | None = None,
        skip: str | Sequence[str] = (),
        **options: Unpack[Options],
    ) -> str:
        """Give the text program after these passes; by default, after those that `run` uses."""
        names = None if passes is None else listed(passes)
        return _core.Compiler().optimize(self._infer(model, options), names, listed(skip))

    def run(
        self,
        model: Model,
        arguments: Mapping[str, Any] | None = None,
        backend: str | Backend = "native",
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """Run a model or program on NumPy arrays and numbers, and give its outputs by name."""
        program, given = self._program(model), dict(arguments or {})
        types = {name: _type_of(given[name]) for name in program.untyped_inputs() if name in given}
        # Code must be right on every input.
        options |= {"inputs": {**types, **options.get("inputs", {})}, "no_assume": True}
        result = self._infer(program, options)
        compiler, name = _compilers.compiler_for(backend)
        outputs = compiler.compile(result, name).run(given)
        return dict(zip(report_of(result, [], ()).outputs, outputs, strict=True))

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
        query = (name, inputs, attributes, outputs, version)
        if options:
            return self._engine.infer_operator(*query, native_options(cast(Options, options)), Type)
        key = _core.memo_key(query)
        if (known := self._operator_memo.get(key)) is not None:
            return known.copy()
        types = self._engine.infer_operator(*query, None, Type)
        if key is not None:
            if len(self._operator_memo) >= _OPERATOR_MEMO_ENTRIES:
                self._operator_memo.clear()
            self._operator_memo[key] = types.copy()
        return types
