"""Analyses a module: its Python is evaluated into a program, and the engine infers that."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from anfer import _core
from anfer._collector import collector_paused
from anfer._errors import Diagnostic, Error
from anfer._options import ModuleOptions, listed, native_options
from anfer._partial.code import OPAQUE_VALUE, Node, Special
from anfer._partial.signals import Lost, Raised
from anfer._partial.state import current
from anfer._partial.values import UNKNOWN
from anfer._partial.writer import Writer
from anfer._report import Layer
from anfer._torch import messages
from anfer._torch.dialect import Dialect
from anfer._torch.inputs import Inputs
from anfer._torch.layers import layers_of
from anfer._torch.results import outputs_of
from anfer._torch.signatures import Signatures, operator_name, with_one_output
from anfer._torch.tensors import SIGNATURES
from anfer._types import Type

# Evaluating one of the model's calls takes about twenty of CPython's own.
_STACK_FRAMES = 12_000
_GAPS = ("unknown-function", "unsupported", "no-source")


class Analysis(NamedTuple):
    """What the engine and the typer have found.

    Attributes:
        assumed: The typer's assumptions, each with where it is made.
        label_of: Says where the node of a name stands.
    """

    result: _core.Result
    diagnostics: list[Diagnostic]
    layers: list[Layer]
    outputs: dict[str, Type]
    assumed: dict[str, str]
    label_of: Callable[[str], str]
    typer: _core.Typer


def _non_empty(engine: _core.Engine, inputs: Inputs, options: ModuleOptions) -> list[str]:
    """Assume that no named size is 0, unless the user's own facts speak of that."""
    dims = options.get("dims") or {}
    typer = engine.typer(native_options({"assume": options.get("assume", ()), "dims": dims}))
    facts = [f"{name} >= 1" for name in inputs.size_names() if name not in dims]
    return (
        []
        if options.get("no_assume")
        else [each for each in facts if typer.decide_text(each) is None]
    )


def _native(options: ModuleOptions, assumed: list[str]) -> _core.Options:
    rules: dict[str, Any] = {OPAQUE_VALUE: lambda call: call.attributes["type"]}
    for name, rule in (options.get("rules") or {}).items():
        rules[operator_name(name)] = with_one_output(rule)
    native = native_options(
        {
            "assume": [*listed(options.get("assume") or ()), *assumed],
            "no_assume": options.get("no_assume", False),
            "dims": options.get("dims", {}),
            "signatures": [SIGNATURES, *listed(options.get("signatures") or ())],
            "rules": rules,
        }
    )
    native.suit_modules()
    return native


@contextlib.contextmanager
def _room_to_evaluate() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_FRAMES))
    try:
        with collector_paused():
            yield
    finally:
        sys.setrecursionlimit(limit)


def analyse(
    engine: _core.Engine, module: Any, arguments: Sequence[Any], options: ModuleOptions
) -> Analysis:
    inputs = Inputs(module, arguments, options.get("keywords") or {})
    assumed = _non_empty(engine, inputs, options)
    native = _native(options, assumed)
    signatures = Signatures(listed(options.get("signatures") or ()), options.get("rules") or {})

    def analysed(fault: str = "") -> Analysis:
        run = Dialect(engine.typer(native), module, signatures)
        with _room_to_evaluate():
            return contextvars.copy_context().run(_analyse, run, engine, native, inputs, fault)

    try:
        analysis = analysed()
    except Error as error:
        if error.code != "malformed-ir":
            raise
        analysis = analysed("anfer fails on this code (it writes a malformed program)")
    found = analysis.diagnostics
    if options.get("strict"):
        found = [_as_error(each) if each.code in _GAPS else each for each in found]
    return analysis._replace(
        assumed=dict.fromkeys(assumed, "") | analysis.assumed, diagnostics=found
    )


def _as_error(warning: Diagnostic) -> Diagnostic:
    text = warning.text.replace(": warning: ", ": error: ", 1)
    return dataclasses.replace(warning, severity="error", text=text)


def _evaluate(run: Dialect, inputs: Inputs, fault: str) -> tuple[dict[str, Node], Raised | None]:
    arguments, keywords = inputs.values(run)
    try:
        if fault:
            run.call_unknown(UNKNOWN, run.tree.modules[:1], {})
            raise Lost(fault)
        if torch.is_autocast_enabled(run.device.type):
            raise Lost("the dtypes under autocast are not followed")
        return outputs_of(run, run.call(run.tree.modules[0], arguments, keywords)), None
    except Raised as failure:
        return {}, failure
    except Lost as gap:
        if str(gap):
            run.warn("unsupported", f"{gap}; the result is unknown")
        return outputs_of(run, UNKNOWN), None


def _diagnostics(run: Dialect, failure: Raised | None) -> list[Diagnostic]:
    is_vague = any(
        each.op is Special.MARK and not each.operands for each in run.code.graph.all_nodes()
    )
    if is_vague and run.gaps and not run.warnings:
        reason, site = run.gaps[0]
        run.warn("unsupported", f"{reason}, so some results may be unknown", site)
    found = [messages.failure_diagnostic(run, failure, is_fatal=True)] if failure else []
    found += [messages.diagnostic(run, "warning", *each) for each in run.warnings.values()]
    others = [each for each in run.failed_paths if each is not failure]
    return found + [messages.failure_diagnostic(run, each, is_fatal=False) for each in others]


def _analyse(
    run: Dialect, engine: _core.Engine, native: _core.Options, inputs: Inputs, fault: str
) -> Analysis:
    current.set(run)
    code = run.code
    try:
        outputs, failure = _evaluate(run, inputs, fault)
        found = _diagnostics(run, failure)
    finally:
        run.heap.undo_all()
    code.graph.results = list(outputs.values())
    writer = Writer(lambda node: _name_of(run, node))
    program = writer.program(code.graph, type(run.tree.modules[0]).__name__, list(outputs))
    result = engine.infer(program, native)
    for fields in result.diagnostics():
        each, site = Diagnostic(*fields), writer.sites.get(fields[2])
        # A size that a module fixes is among the requirements, and no export has frozen it.
        if each.code != "frozen-axis":
            found.append(
                messages.diagnostic(run, each.severity, each.code, each.message, site)
                if site
                else each
            )
    return Analysis(
        result,
        list(dict.fromkeys(found)),
        layers_of(run, code.graph, _core.contexts_of(result)[0], writer.positions),
        {name: code.show(node.type) for name, node in outputs.items()},
        {each: messages.label_of(run, site) for each, site in code.assumptions.items()},
        lambda name: messages.label_of(run, writer.sites[name]) if name in writer.sites else name,
        code.path.typer,
    )


def _name_of(run: Dialect, node: Node) -> str:
    """Name a node by the submodules between it and its graph, as an exporter would."""
    if node.op is Special.CALL:
        shift = node.detail.note
        path, label = run.tree.name_of(shift(shift.start)), ""
    else:
        path, label = messages.path_of(run, node.site.scope), node.site.label or "check"
    return "/".join(filter(None, (*path.split("."), label)))
