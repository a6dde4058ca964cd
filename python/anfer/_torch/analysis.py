"""Analyses a module: its Python is evaluated into a program, and the engine infers that."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import inspect
import itertools
import json
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from anfer import _core
from anfer._errors import Diagnostic, Error
from anfer._options import ModuleOptions, listed, native_options
from anfer._partial import scalars
from anfer._partial.code import OPAQUE_VALUE, Node, Special
from anfer._partial.signals import Lost, Raised
from anfer._partial.state import current
from anfer._partial.values import UNKNOWN
from anfer._partial.writer import Writer
from anfer._report import Layer, Report, json_of_type, report_from, type_of_json
from anfer._torch import messages
from anfer._torch.dialect import Dialect
from anfer._torch.layers import completed, layers_of, table_of
from anfer._torch.results import outputs_of
from anfer._torch.signatures import Signatures, operator_name, with_one_output
from anfer._torch.tensors import Tensor, name_of_dtype
from anfer._torch.tree import contents_of
from anfer._types import Type

_TYPE = re.compile(r"\s*\w+\s*\[")
_NAME = re.compile(r"\b(?!(?:min|max|broadcast)\s*\()[^\W\d]\w*")
# Evaluating one of the model's calls takes about twenty of CPython's own.
_STACK_FRAMES = 12_000


class Analysis(NamedTuple):
    result: _core.Result
    diagnostics: list[Diagnostic]
    layers: list[Layer]
    outputs: dict[str, Type]
    assumed: dict[str, str]
    labels: dict[str, str]
    typer: _core.Typer


def _refuse(message: str) -> Error:
    return Error(Diagnostic("error", "bad-option", "", message, f"error: {message} [bad-option]"))


def _declared(value: Any, name: str, inputs: dict[str, Type]) -> Any:
    """Enter the types among an argument into `inputs`, and put their names in their places."""
    if isinstance(value, torch.Tensor) and contents_of(value) is None:
        value = Type(str(value.dtype).removeprefix("torch."), tuple(value.shape))
    if isinstance(value, Type) or (isinstance(value, str) and _TYPE.match(value)):
        type_ = Type.parse(value) if isinstance(value, str) else value
        is_known = hasattr(torch, str(type_.dtype)) and type_.dtype is not None
        if type_.kind not in ("tensor", "scalar") or type_.shape is None or not is_known:
            raise _refuse(f"the input {name!r} needs a dtype and a rank, and {type_} has not both")
        inputs[name] = type_
        return _Input(name)
    if type(value) in (tuple, list):
        return type(value)(_declared(each, f"{name}[{at}]", inputs) for at, each in enumerate(value))
    if type(value) is dict:
        return {key: _declared(each, f"{name}.{key}", inputs) for key, each in value.items()}
    return value


@dataclasses.dataclass(frozen=True)
class _Input:
    name: str


def _given(run: Dialect, value: Any, nodes: dict[str, Node]) -> Any:
    if type(value) is _Input:
        node = nodes[value.name]
        return scalars.number_of(node) if run.code.known(node.type).kind == "scalar" else Tensor(node)
    if type(value) is tuple:
        return tuple(_given(run, each, nodes) for each in value)
    if type(value) is list:
        return run.heap.made([_given(run, each, nodes) for each in value])
    if type(value) is dict:
        return run.heap.made({key: _given(run, each, nodes) for key, each in value.items()})
    return value


def parameter_names(module: Any) -> list[str]:
    """Give those of `forward` that take arguments by position."""
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(module.forward).parameters.values()
        return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return []


def _non_empty(engine: _core.Engine, inputs: dict[str, Type], options: ModuleOptions) -> list[str]:
    """Assume that no named size is 0, unless the user's own facts speak of that."""
    sizes = (size for each in inputs.values() for size in each.shape or () if isinstance(size, str))
    names = dict.fromkeys(name for size in sizes for name in _NAME.findall(size))
    typer = engine.typer(native_options({"assume": options.get("assume", ()), "dims": options.get("dims", {})}))
    facts = [f"{name} >= 1" for name in names if name not in options.get("dims", {})]
    return [] if options.get("no_assume") else [each for each in facts if typer.decide_text(each) is None]


@contextlib.contextmanager
def _deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def analyse(engine: _core.Engine, module: Any, arguments: Sequence[Any], options: ModuleOptions) -> Analysis:
    inputs: dict[str, Type] = {}
    names = itertools.chain(parameter_names(module), (f"input{at}" for at in itertools.count()))
    declared = (
        tuple(_declared(each, name, inputs) for each, name in zip(arguments, names, strict=False)),
        {name: _declared(each, name, inputs) for name, each in (options.get("keywords") or {}).items()},
    )
    assumed = _non_empty(engine, inputs, options)
    rules = options.get("rules") or {}
    native = native_options(
        {
            "assume": [*listed(options.get("assume") or ()), *assumed],
            "no_assume": options.get("no_assume", False),
            "dims": options.get("dims", {}),
            "signatures": options.get("signatures", ()),
            "rules": {
                OPAQUE_VALUE: lambda call: call.attributes["type"],  # type: ignore[dict-item, return-value]
                **{operator_name(name): with_one_output(rule) for name, rule in rules.items()},
            },
        }
    )
    native.suit_modules()
    run = Dialect(engine.typer(native), module, Signatures(listed(options.get("signatures") or ()), rules))
    with _deep_stack():
        # The model's own context variables are set in this copy, too.
        analysis = contextvars.copy_context().run(_analyse, run, engine, native, inputs, declared)
    found = analysis.diagnostics
    if options.get("strict"):
        found = [_as_error(each) if each.code in ("unknown-function", "unsupported", "no-source") else each for each in found]
    return analysis._replace(assumed=dict.fromkeys(assumed, "") | analysis.assumed, diagnostics=found)


def _as_error(warning: Diagnostic) -> Diagnostic:
    text = warning.text.replace(": warning: ", ": error: ", 1)
    return dataclasses.replace(warning, severity="error", text=text)


def _evaluate(run: Dialect, inputs: dict[str, Type], declared: Any) -> tuple[dict[str, Node], Raised | None]:
    code, module = run.code, run.tree.modules[0]
    nodes = {}
    for name, type_ in inputs.items():
        name_of_dtype(getattr(torch, str(type_.dtype)))
        nodes[name] = code.make(Special.PARAMETER, (), code.path.typer.input(type_), (name, type_))
    code.graph.parameters = list(nodes.values())
    if torch.is_autocast_enabled(run.device.type):
        raise Lost("the dtypes under autocast are not followed")
    try:
        return outputs_of(run, run.call(module, *_given(run, declared, nodes))), None
    except Raised as failure:
        return {}, failure


def _analyse(run: Dialect, engine: _core.Engine, native: _core.Options, inputs: dict[str, Type], declared: Any) -> Analysis:
    current.set(run)
    entry, failure = run.code.graph, None
    try:
        try:
            outputs, failure = _evaluate(run, inputs, declared)
        except Lost as gap:
            if str(gap):
                run.warn("unsupported", f"{gap}; the result is unknown")
            outputs = outputs_of(run, UNKNOWN)
        is_vague = any(n.op is Special.MARK and not n.operands for n in entry.all_nodes())
        if is_vague and run.gaps and not run.warnings:
            run.warn("unsupported", f"{run.gaps[0][0]}, so some results may be unknown", run.gaps[0][1])
        found = [messages.diagnostic(run, "warning", *each) for each in run.warnings.values()]
        found += [messages.failure_diagnostic(run, each, is_fatal=False) for each in run.failed_paths if each is not failure]
        found += [messages.failure_diagnostic(run, failure, is_fatal=True)] if failure else []
    finally:
        run.heap.undo_all()
    entry.results = list(outputs.values())
    writer = Writer(lambda node: _name_of(run, node))
    name = type(run.tree.modules[0]).__name__
    result = engine.infer(writer.program(entry, name, list(outputs)), native)
    for severity, code, node, message, text, cause in result.diagnostics():
        # A size that a module fixes is among the requirements, and no export has frozen it.
        if code == "frozen-axis":
            continue
        site = writer.sites.get(node)
        found.append(Diagnostic(severity, code, node, message, text, cause) if site is None else messages.diagnostic(run, severity, code, message, site))
    layers = layers_of(run, entry, _core.contexts_of(result)[0], writer.positions)
    labels = _Labels(run, writer)
    typed = {name: run.code.show(node.type) for name, node in outputs.items()}
    assumed = {each: messages.label_of(run, site) for each, site in run.code.assumptions.items()}
    return Analysis(result, list(dict.fromkeys(found)), layers, typed, assumed, labels, run.code.path.typer)


class _Labels(dict[str, str]):
    """For the name of a node, the submodule and the line that it comes from."""

    def __init__(self, run: Dialect, writer: Writer) -> None:
        self._run, self._sites = run, writer.sites

    def __missing__(self, name: str) -> str:
        return messages.label_of(self._run, self._sites[name]) if name in self._sites else name


def _name_of(run: Dialect, node: Node) -> str:
    """Name a node by the submodules between it and its graph, as an exporter would."""
    if node.op is Special.CALL:
        shift = node.detail.note
        path, label = run.tree.name_of(shift(shift.start)), ""
    else:
        path, label = messages.path_of(run, node.site.scope), node.site.label or "check"
    return "/".join(filter(None, (*path.split("."), label)))


def report_of_module(engine: _core.Engine, analysis: Analysis) -> Report:
    data = json.loads(analysis.result.json())
    inferred = {name: type_of_json(each) for name, each in data["outputs"].items()}
    data["outputs"] = {name: json_of_type(completed(each, inferred[name])) for name, each in analysis.outputs.items()}
    data["values"] = {each.name: json_of_type(each.output) for each in analysis.layers[1:] if each.output}
    for each in (*data["requirements"], *data["assumptions"], *data["unknowns"]):
        each["node"] = analysis.labels[each["node"]]
    data["assumptions"] = _assumptions(engine, analysis, data["assumptions"])
    fields = ("severity", "code", "node", "message")
    data["diagnostics"] = [{key: getattr(each, key) for key in fields} for each in analysis.diagnostics]
    data["layers"] = [
        {"name": each.name, "kind": each.kind, "parameters": each.parameters, "multiply_adds": each.multiply_adds}
        for each in analysis.layers
    ]
    report = report_from(data, json.dumps(data), analysis.diagnostics, "", analysis.result)
    return dataclasses.replace(report, layers=tuple(analysis.layers), _summary=_summary(report, analysis.layers))


def _assumptions(engine: _core.Engine, analysis: Analysis, inferred: list[dict[str, str]]) -> list[dict[str, str]]:
    """Add the typer's to the engine's, and leave out what is required or assumed elsewhere."""
    listed = {each["condition"]: each["node"] for each in inferred}
    assuming = engine.typer(native_options({"assume": list(listed)}))
    more = {text: node for text, node in analysis.assumed.items() if not node or not assuming.decide_text(text)}
    return [
        {"condition": text, "node": node}
        for text, node in (more | listed).items()
        if not node or not analysis.typer.decide_text(text)
    ]


def _summary(report: Report, layers: Sequence[Layer]) -> str:
    def section(title: str, rows: Sequence[str]) -> list[str]:
        return [title, *(f"  {messages.printable(each)}" for each in rows), ""] if rows else []

    def claims(conditions: Sequence[Any]) -> list[str]:
        return [each.condition + f"    at {each.node}" * bool(each.node) for each in conditions]

    lines = [
        *section("Inputs", [f"{name}: {each}" for name, each in report.inputs.items()]),
        *table_of(layers),
        "",
        *section("Outputs", [f"{name}: {each}" for name, each in report.outputs.items()]),
        *section("Requirements", claims(report.requirements)),
        *section("Assumptions", claims(report.assumptions)),
    ]
    return "\n".join(lines)
