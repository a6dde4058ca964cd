"""Python objects that the IR has no value for, as strings that start with a control character.

A *record* is a tuple whose first item is the marker of its `Layout`.
"""

from __future__ import annotations

import dataclasses
import enum
import sys
import threading
import types
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

# As in anfer/type_view.h: a layout's marker, and any other.
LAYOUT_MARK, OBJECT_MARK = "\0", "\1"
# The types that arrays may have, by ONNX's numbers.
DTYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in enumerate("- f4 u1 i1 u2 i2 i4 i8 - ? f2 f8 u4 u8".split())  # noqa: SIM905
    if name != "-"
}
# Set in the flags of classes that are written in Python.
_HEAP_TYPE = 1 << 9


class Layout(NamedTuple):
    """What a record is: `dict` with its keys, a user's class with its fields, or a builtin."""

    kind: Any
    keys: tuple[Any, ...] = ()


class Record(NamedTuple):
    layout: Layout
    items: tuple[Any, ...]


# A complex number or array is a record of its real and its imaginary part.
COMPLEX = Layout(complex)


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_record_class(cls: object) -> bool:
    return is_named_tuple(cls) or (isinstance(cls, type) and dataclasses.is_dataclass(cls))


def is_users_class(cls: object) -> bool:
    """Whether instances are taken apart into their attributes, and its methods are compiled."""
    if not isinstance(cls, type) or issubclass(cls, enum.Enum | type):
        return False
    is_foreign = cls.__module__.partition(".")[0] in (*sys.stdlib_module_names, "numpy", "anfer")
    return (
        is_record_class(cls)
        or cls is types.SimpleNamespace
        or (not is_foreign and all(base.__flags__ & _HEAP_TYPE for base in cls.__mro__[:-1]))
    )


def layout_of(cls: Any) -> Layout:
    if is_named_tuple(cls):
        return Layout(cls, cls._fields)
    return Layout(cls, tuple(field.name for field in dataclasses.fields(cls)))


def record_of(value: Any) -> Record | None:
    """Take apart a dictionary, a slice, a range, complex numbers, or a user's object."""
    if type(value) is complex or (
        (type(value) is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind == "c"
    ):
        return Record(COMPLEX, (value.real, value.imag))
    if type(value) is dict:
        return Record(Layout(dict, tuple(value)), tuple(value.values()))
    if isinstance(value, slice | range):
        return Record(Layout(type(value)), (value.start, value.stop, value.step))
    if is_record_class(type(value)):
        layout = layout_of(type(value))
    elif is_users_class(type(value)) and hasattr(value, "__dict__"):
        layout = Layout(type(value), tuple(vars(value)))
    else:
        return None
    return Record(layout, tuple(getattr(value, key) for key in layout.keys))


def _complex_of(real: Any, imaginary: Any) -> Any:
    if not isinstance(real, np.ndarray | np.generic):
        return complex(real, imaginary)
    dtype = np.result_type(real.dtype, np.complex64)
    if isinstance(real, np.generic):
        return dtype.type(complex(real, imaginary))
    gap = imaginary.ctypes.data - real.ctypes.data
    if gap == real.itemsize and real.strides == imaginary.strides and real.size:
        # The parts lie in one of the caller's arrays.
        pairs = np.lib.stride_tricks.as_strided(real, (*real.shape, 2), (*real.strides, gap))
        return pairs.view(dtype)[..., 0]
    whole = np.empty(real.shape, dtype)
    whole.real, whole.imag = real, imaginary
    return whole


def rebuilt(layout: Layout, items: Sequence[Any]) -> Any:
    """Make the Python object of a record, without running any of its class's code."""
    kind = layout.kind
    if kind is dict:
        return dict(zip(layout.keys, items, strict=True))
    if kind is complex:
        return _complex_of(*items)
    if kind is format:
        return layout.keys[0].format(*items)
    if kind is str.__mod__:
        return items[0] % items[1]
    if is_named_tuple(kind):
        return tuple.__new__(kind, items)
    if not is_users_class(kind):
        return kind(*items)
    instance = kind() if kind is types.SimpleNamespace else object.__new__(kind)
    for key, item in zip(layout.keys, items, strict=True):
        object.__setattr__(instance, key, item)
    return instance


class Markers:
    """The marked objects of one program. It also turns the VM's values back into Python's."""

    ndarray = np.ndarray
    dtypes: ClassVar = [DTYPES.get(code) for code in range(max(DTYPES) + 1)]
    scalars: ClassVar = [None if dtype is None else dtype.type for dtype in dtypes]

    def __init__(self) -> None:
        self._texts: dict[Hashable, str] = {}
        self._objects: dict[str, Any] = {}
        self._lock = threading.RLock()  # Expansions run on the engine's threads.

    def text_of(self, value: Hashable) -> str:
        """A string stands for itself, unless it could be taken for a marker."""
        if type(value) is str and not value.startswith((LAYOUT_MARK, OBJECT_MARK)):
            return value
        key = (type(value), value)
        with self._lock:
            if key not in self._texts:
                mark = LAYOUT_MARK if isinstance(value, Layout) else OBJECT_MARK
                named = value.kind if isinstance(value, Layout) else value
                text = f"{mark}{getattr(named, '__name__', named)}#{len(self._texts)}"
                self._texts[key] = text
                self._objects[text] = value
            return self._texts[key]

    def object_of(self, text: str) -> Any:
        return self._objects.get(text, text)

    def record(self, items: Sequence[Any]) -> Any:
        head = self.object_of(items[0])
        return rebuilt(head, items[1:]) if isinstance(head, Layout) else head

    @staticmethod
    def print(call: tuple[tuple[Any, ...], str | None, str | None]) -> None:
        print(*call[0], sep=call[1], end=call[2])
