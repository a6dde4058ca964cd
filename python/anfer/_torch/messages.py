"""Diagnostics at the user's lines, with the path of submodules and the origin of each size."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from anfer._errors import Diagnostic
from anfer._partial.code import Node, Operator, Site, Special
from anfer._partial.signals import Raised
from anfer._partial.state import Line, line_of
from anfer._torch.modules import Scope
from anfer._torch.sharing import Shift
from anfer._torch.state import TorchRun
from anfer._torch.tensors import Tensor

_MAX_CALLS = 12
_MAX_OPERANDS = 6


def printable(text: str) -> str:
    """Names and messages come from the model, and must not steer a terminal."""
    return "".join(
        each if each.isprintable() or each == "\t" else ascii(each)[1:-1] for each in text
    )


def _position(line: Line | None) -> str:
    if line is None:
        return "module"
    column = len(line.text.encode()[: line.syntax.col_offset].decode()) + 1
    path = line.file.path.removeprefix(os.path.join(os.getcwd(), ""))
    return printable(f"{path}:{line.number}:{column}")


def _quoted(line: Line | None) -> list[str]:
    if line is None:
        return []
    encoded, start = line.text.encode(), line.syntax.col_offset
    before, marked = (
        printable(each.decode()) for each in (encoded[:start], encoded[start : start + line.length])
    )
    margin = "".join(each if each == "\t" else " " for each in before)
    return [printable(line.text), f"{margin}^{'~' * (len(marked) - 1)}"]


def path_of(run: TorchRun, scope: Scope | None, shifts: Sequence[Shift] = ()) -> str:
    """Give the name of the innermost submodule that has one."""
    while scope is not None and scope.number is None:
        scope = scope.outer
    if scope is None or scope.number is None:
        return ""
    number = scope.number
    for shift in reversed(shifts):
        number = shift(number)
    return run.tree.name_of(number)


def label_of(run: TorchRun, site: Site) -> str:
    """Say in few words where an operation stands."""
    line, path = line_of(site), path_of(run, site.scope)
    place = "" if line is None else f"{os.path.basename(line.file.path)}:{line.number}"
    return f"{path} ({place})" if path and place else path or place


def _in_module(run: TorchRun, scope: Scope | None, shifts: Sequence[Shift] = ()) -> str:
    path = path_of(run, scope, shifts)
    return f"{path!r} ({type(scope.module).__name__})" if path and scope else ""


def diagnostic(
    run: TorchRun, severity: str, code: str, message: str, site: Site, notes: Sequence[str] = ()
) -> Diagnostic:
    line, where = line_of(site), _in_module(run, site.scope)
    said = printable(f"in {where}: {message}" if where else message)
    head = f"{_position(line)}: {severity}: {said} [{code}]"
    text = "\n".join([head, *_quoted(line), *notes, *_calls(run, site, line)])
    return Diagnostic(severity, code, path_of(run, site.scope), message, text)


def _calls(run: TorchRun, site: Site, shown: Line | None) -> Iterator[str]:
    scope, count = site.scope, 0
    while scope is not None and scope.outer is not None and count < _MAX_CALLS:
        line = line_of(Site(scope.place[0], scope.place[1], None))
        if line is not None and (shown is None or line.syntax is not shown.syntax):
            name = _in_module(run, scope) or type(scope.module).__name__
            yield f"{_position(line)}: note: in {printable(name)}, called here"
            shown, count = line, count + 1
        scope = scope.outer


def failure_diagnostic(run: TorchRun, failure: Raised, *, is_fatal: bool) -> Diagnostic:
    exception, mismatch = failure.exception, failure.mismatch
    message = str(exception) if mismatch else f"{type(exception).__name__}: {exception}"
    notes = []
    if failure.call is not None:
        name, given = failure.call
        tensors = list(_tensors_in(given))
        shown = ", ".join(map(repr, tensors[:_MAX_OPERANDS])) + ", ..." * (
            len(tensors) > _MAX_OPERANDS
        )
        notes.append(f"{_position(line_of(failure.site))}: note: in {name}({shown})")
        for site, note in _origins(run, tensors, mismatch.sizes if mismatch else ()):
            notes.append(
                f"{_position(line_of(site) or line_of(failure.site))}: note: {printable(note)}"
            )
    if not is_fatal:
        message += "; a run that comes this way fails"
    made = diagnostic(
        run,
        "error" if is_fatal else "warning",
        mismatch.code if mismatch else "failure",
        message,
        failure.site,
        notes,
    )
    return Diagnostic(
        made.severity, made.code, made.node, made.message, made.text, type(exception).__name__
    )


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _tensors_in(each)


def _holds(run: TorchRun, node: Node, size: str) -> bool:
    return (
        node.type >= 0
        and node.op is not Special.LITERAL
        and size in map(str, run.code.show(node.type).shape or ())
    )


def _origins(
    run: TorchRun, tensors: Sequence[Tensor], sizes: Sequence[Any]
) -> Iterator[tuple[Site, str]]:
    """Two sizes are sought in different operands first."""
    texts, start = list(map(str, sizes)), 0
    is_explained = False
    for size in texts:
        order = [*range(start, len(tensors)), *range(start)]
        at = next((at for at in order if _holds(run, tensors[at].node, size)), None)
        if at is not None:
            start, is_explained = at + 1, True
            yield _origin(run, tensors[at].node, size)
    if not is_explained:
        # The message speaks of a product, or of no size, so each size of the operand matters.
        shape = run.code.show(tensors[0].node.type).shape if tensors else ()
        for size in dict.fromkeys(map(str, shape or ())):
            yield _origin(run, tensors[0].node, size)


def _origin(run: TorchRun, node: Node, size: str) -> tuple[Site, str]:
    """Follow a size back to the first value that has it."""
    shifts: list[Shift] = []
    site = node.site
    while True:
        maker = node.operands[0] if node.op is Special.ITEM else node
        if not shifts or (maker.site.frame is not None and not maker.site.frame.is_library):
            site = maker.site
        source = next((each for each in maker.operands if _holds(run, each, size)), None)
        if source is not None:
            node = source
        elif maker.op is Special.CALL:
            shifts.append(maker.detail.note)
            node = maker.detail.graph.results[node.detail]
        else:
            break
    type_ = run.code.show(node.type)._replace(elements=())
    where = _in_module(run, node.site.scope, shifts)
    if node.op is Special.PARAMETER:
        source_text = f"the input {node.detail[0]!r}"
    elif isinstance(node.op, Operator) and not node.operands and node.detail is None:
        source_text = f"a weight of {where or 'the model'}"
    else:
        source_text = (node.site.label or "a branch") + (f" in {where}" if where else "")
    return site, f"{size} comes from {source_text}: {type_}"
