"""Writes the operator signatures and the coverage page from the installed schemas.

Run it after upgrading onnx or onnxruntime, or after adding a row to ir/dialects/microsoft.cc.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnxruntime.capi import _pybind_state as runtime

ROOT = Path(__file__).resolve().parent.parent
STANDARD_TABLE = ROOT / "ir/dialects/signatures_standard.inc"
RUNTIME_TABLE = ROOT / "ir/dialects/signatures_runtime.inc"
COVERAGE_PAGE = ROOT / "docs/operators.md"

STANDARD_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training")
# The engine evaluates these itself.
HIGHER_ORDER = ("If", "Loop", "Scan", "SequenceMap")
# What ONNX Runtime adds to the default domain.
ADDED_OPERATORS = """Affine Crop DynamicSlice ImageScaler LayerNormalization
    MeanVarianceNormalization MemcpyFromHost MemcpyToHost ParametricSoftplus Scale ScaledTanh
    SimplifiedLayerNormalization ThresholdedRelu"""
# Every operator of these domains gets a signature, which counts once the operator has a row. The
# values are the prefixes of their ids.
RUNTIME_DOMAINS = {"com.microsoft": "kMs|kUnnamed", "com.microsoft.nchwc": "kNchwc"}
MICROSOFT_ROWS = ROOT / "ir/dialects/microsoft.cc"
OTHER_TYPE_BITS = {"seq": 32, "optional": 33, "map": 34}
ATTRIBUTE_LETTERS = {
    "FLOAT": "f",
    "INT": "i",
    "STRING": "s",
    "FLOATS": "F",
    "INTS": "I",
    "STRINGS": "S",
}


@dataclass(frozen=True, order=True)
class Signature:
    domain: str
    name: str
    since: int
    row: str


def type_bits(types: Iterable[str]) -> int:
    bits = 0
    for text in types:
        kind, _, inner = text.partition("(")
        if kind in OTHER_TYPE_BITS:
            bits |= 1 << OTHER_TYPE_BITS[kind]
        elif (name := inner.rstrip(")").upper()) in onnx.TensorProto.DataType.keys():  # noqa: SIM118
            bits |= 1 << onnx.TensorProto.DataType.Value(name)
    return bits


def signature_of(schema: Any, is_standard: bool) -> Signature:
    """Reads a schema of either package: they differ only in the spelling of some fields."""
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    variables: list[str] = []

    def spell(formals: Sequence[Any]) -> str:
        words = []
        for formal in formals:
            variable = formal.type_str if is_standard else formal.typeStr
            is_uniform = formal.is_homogeneous if is_standard else formal.isHomogeneous
            if variable not in variables:
                variables.append(variable)
            suffix = {
                "Single": "",
                "Optional": "?",
                "Variadic": "*" if is_uniform else "~",
            }
            words.append(chr(ord("a") + variables.index(variable)) + suffix[formal.option.name])
        return " ".join(words)

    inputs, outputs = spell(schema.inputs), spell(schema.outputs)
    types = ", ".join(hex(type_bits(allowed.get(name, [name]))) for name in variables)
    attributes = " ".join(
        f"{name}:{ATTRIBUTE_LETTERS.get(each.type.name, 'x')}{'!' if each.required else ''}"
        for name, each in sorted(schema.attributes.items())
    )
    head = f'"{schema.domain}", "{schema.name}", {schema.since_version}'
    tail = "" if is_standard else ", false"
    row = f'{{{head}, "{inputs}", "{outputs}", {{{types}}}, "{attributes}"{tail}}},'
    return Signature(schema.domain, schema.name, schema.since_version, row)


def standard_signatures() -> list[Signature]:
    schemas = onnx.defs.get_all_schemas_with_history()
    return sorted(
        signature_of(each, is_standard=True) for each in schemas if each.domain in STANDARD_DOMAINS
    )


def runtime_signatures() -> list[Signature]:
    return sorted(
        signature_of(each, is_standard=False)
        for each in runtime.get_all_operator_schema()
        if each.since_version == 1
        and (
            each.domain in RUNTIME_DOMAINS
            or (not each.domain and each.name in ADDED_OPERATORS.split())
        )
    )


def table_text(signatures: Iterable[Signature], source: str) -> str:
    head = f"// Written by tools/operator_table.py from {source}'s schemas; see signature.h.\n"
    return head + "".join(f"{each.row}\n" for each in signatures if each.name not in HIGHER_ORDER)


def runtime_rows(domain: str) -> list[str]:
    pattern = rf'OpRow\(op::(?:{RUNTIME_DOMAINS[domain]})\w*,\s+"(\w+)"'
    return re.findall(pattern, MICROSOFT_ROWS.read_text())


def coverage_text() -> str:
    lines = [
        "# Operator coverage",
        "",
        "Every operator below has a shape rule at every version. `tools/operator_table.py` writes "
        "this",
        "page. An operator that is not listed, or of a newer version, gives a warning and",
        "unknown outputs. See [Adding an operator](adding-an-operator.md).",
    ]
    for domain, rows in itertools.groupby(standard_signatures(), lambda each: each.domain):
        lines += [
            "",
            f"## {domain or 'ai.onnx'}",
            "",
            "| Operator | Versions |",
            "|---|---|",
        ]
        for name, versions in itertools.groupby(rows, lambda each: each.name):
            lines.append(f"| {name} | {', '.join(str(each.since) for each in versions)} |")
    for title, names in [
        ("ONNX Runtime's additions to ai.onnx", ADDED_OPERATORS.split()),
        *((domain, runtime_rows(domain)) for domain in RUNTIME_DOMAINS),
    ]:
        lines += ["", f"## {title}", "", ", ".join(names) + "."]
    return "\n".join(lines) + "\n"


def main() -> None:
    STANDARD_TABLE.write_text(table_text(standard_signatures(), "onnx"))
    RUNTIME_TABLE.write_text(table_text(runtime_signatures(), "ONNX Runtime"))
    COVERAGE_PAGE.write_text(coverage_text())


if __name__ == "__main__":
    main()
