"""Lists what the installed onnx and ONNX Runtime have, and the registry lacks.

It reads the sources, so it needs no build. Run it after an upgrade, and before operator_table.py,
which makes changed signatures look known. Exits with 1 if something is missing.
"""

from __future__ import annotations

import collections
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnxruntime
import operator_table as table
from onnxruntime.capi import _pybind_state as runtime

Name = tuple[str, str]  # With the domain first.

# The arrays of rows under ir/dialects/, and their domains.
ROWS = {
    "kOnnxRows": "",
    "kMlRows": "ai.onnx.ml",
    "kPreviewRows": "ai.onnx.preview",
    "kTrainingRows": "ai.onnx.preview.training",
    "kMicrosoftRows": "com.microsoft",
    "kNchwcRows": "com.microsoft.nchwc",
}
# What an entry of an OpTable is, by the folder that has the table.
TABLES = {
    "analysis/rules": "shape rule",
    "analysis/axes": "axis map",
    "analysis/cost": "cost",
    "optimizer/gradient": "derivative",
    "vm": "kernel",
}
# Its outputs are those of a compiled model, which nothing can read.
OPAQUE = {"EPContext"}


def source(path: str) -> str:
    return (table.ROOT / path).read_text()


def constant(path: str, name: str) -> int:
    return int(re.findall(rf"{name} = (\d+)", source(path))[0])


def spelled(name: Name) -> str:
    return "::".join(filter(None, name))


def rows() -> dict[Name, tuple[str, bool]]:
    """The id of each row, and whether it has a decomposition."""
    text = source("ir/dialects/onnx.cc") + source("ir/dialects/microsoft.cc")
    found = {}
    for array, body in re.findall(r"OpRow (\w+)\[\] = \{(.*?)\n\};", text, re.DOTALL):
        for row in body.split("OpRow(op::")[1:]:
            id_, name = re.findall(r'(\w+),\s+"(\w+)"', row)[0]
            found[ROWS[array], name] = id_, "DefinedAs" in row
    return found


def last_versions(folder: str) -> dict[str, int]:
    """The last version of ai.onnx for which the tables in a folder have each id."""
    baseline = constant("ir/dialects/onnx.cc", "baseline")
    last: dict[str, int] = collections.defaultdict(int)
    for path in (table.ROOT / folder).rglob("*.cc"):
        for id_, version in re.findall(r"\{op::(\w+),(?: \d+, (\d+)\})?", path.read_text()):
            last[id_] = max(last[id_], int(version or baseline))
    return last


def missing_versions() -> Iterator[str]:
    if (opset := onnx.defs.onnx_opset_version()) > constant("ir/primitive.h", "kNewestOpset"):
        yield f"opset {opset}: raise kNewestOpset in ir/primitive.h"
    count = constant("ir/dtype.h", "kDTypeCount")
    for name, code in onnx.TensorProto.DataType.items():
        if code >= count:
            yield f"dtype {name}: add it to ir/dtype.h and api/include/anfer/type.h"


def changed_signatures() -> Iterator[str]:
    """An operator may also gain a version below the baseline, which then inherits every entry."""
    written = table.STANDARD_TABLE.read_text() + table.RUNTIME_TABLE.read_text()
    for each in table.standard_signatures() + table.runtime_signatures():
        if each.name not in table.HIGHER_ORDER and each.row not in written:
            name = spelled((each.domain, each.name))
            yield f"{name} {each.since}: the signature is new or changed; review its entries"


def wanted_operators() -> dict[Name, str]:
    """Each operator that should have a row, and why."""
    package = Path(onnxruntime.__file__).parent
    tools = [
        path for each in ("transformers", "quantization") for path in (package / each).rglob("*.py")
    ]
    quoted = {word for path in tools for word in re.findall(r'"(\w+)"', path.read_text("utf-8"))}
    kernels = runtime.get_all_opkernel_def()
    on_cpu = {(k.domain, k.op_name) for k in kernels if k.provider == "CPUExecutionProvider"}
    wanted = {}
    for schema in runtime.get_all_operator_schema():
        name = schema.domain, schema.name
        if name in on_cpu and schema.domain in ROWS.values():
            wanted[name] = "ONNX Runtime has a CPU kernel for it"
        elif schema.domain in table.RUNTIME_DOMAINS and schema.name in quoted - OPAQUE:
            wanted[name] = "ONNX Runtime's tools name it"
    for each in table.standard_signatures():
        wanted[each.domain, each.name] = "it is in the standard"
    return {name: why for name, why in wanted.items() if name[1] not in table.HIGHER_ORDER}


def missing_operators() -> Iterator[str]:
    known = rows()
    for name, why in sorted(wanted_operators().items()):
        if name not in known:
            yield f"{spelled(name)}: no row, and {why}"
    newest: dict[Name, int] = {}
    previous: dict[Name, int] = {}
    for each in table.standard_signatures():
        name = each.domain, each.name
        previous[name], newest[name] = newest.get(name, 1), each.since
    for folder, kind in TABLES.items():
        last = last_versions(folder)
        for name, (id_, is_decomposed) in known.items():
            # An entry that ends earlier than the last but one version does so on purpose.
            if previous.get(name, 1) <= last.get(id_, 0) < newest.get(name, 1):
                yield f"{spelled(name)} {newest[name]}: the {kind} ends at version {last[id_]}"
            needs_rule = not is_decomposed and name[1] not in table.HIGHER_ORDER
            if kind == "shape rule" and needs_rule and id_ not in last:
                yield f"{spelled(name)}: no shape rule"


def missing() -> list[str]:
    return [*missing_versions(), *changed_signatures(), *missing_operators()]


def main() -> None:
    lines = missing()
    versions = f"onnx {onnx.__version__} and ONNX Runtime {onnxruntime.__version__}"
    print(*lines, f"{len(lines)} missing, of {versions}", sep="\n")
    sys.exit(1 if lines else 0)


if __name__ == "__main__":
    main()
