"""The element types that generated code computes with."""

from __future__ import annotations

import struct
from typing import NamedTuple, TypeAlias

# An LLVM value: a register's name, the text of a constant, or an integer.
Operand: TypeAlias = str | int


class DType(NamedTuple):
    """`code` is ONNX's number, `kind` is as in NumPy, and `format` is the struct module's."""

    code: int
    kind: str
    width: int
    format: str
    llvm: str

    @property
    def in_memory(self) -> str:
        return "i8" if self.kind == "b" else self.llvm

    @property
    def limits(self) -> tuple[int, int]:
        bits = 8 * self.width
        return (0, 2**bits - 1) if self.kind == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)

    def constant(self, value: float) -> Operand:
        if self.kind == "b":
            return "true" if value else "false"
        if self.kind == "f":
            rounded = struct.unpack(self.format, struct.pack(self.format, value))[0]
            return f"0x{struct.pack('>d', rounded).hex()}"
        half = 1 << (8 * self.width - 1)
        return (int(value) + half) % (2 * half) - half

    def word_of(self, value: float) -> int:
        """The bytes of one element, as the low ones of an integer."""
        return int.from_bytes(struct.pack(self.format, value), "little", signed=True)


BOOL = DType(9, "b", 1, "?", "i1")
INT = DType(7, "i", 8, "q", "i64")
FLOAT = DType(11, "f", 8, "d", "double")
FLOAT32 = DType(1, "f", 4, "f", "float")
# Those that the VM has scalars of, in the order of a mixed number's kinds.
SCALARS = (BOOL, INT, FLOAT)
DTYPES = {
    each.code: each
    for each in (
        *SCALARS,
        FLOAT32,
        DType(3, "i", 1, "b", "i8"),
        DType(5, "i", 2, "h", "i16"),
        DType(6, "i", 4, "i", "i32"),
        DType(2, "u", 1, "B", "i8"),
        DType(4, "u", 2, "H", "i16"),
        DType(12, "u", 4, "I", "i32"),
        DType(13, "u", 8, "Q", "i64"),
    )
}


def is_constant(value: Operand) -> bool:
    return type(value) is int or not str(value).startswith("%")
