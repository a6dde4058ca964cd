"""The submodules of a model by number, and which of them are configured alike."""

from __future__ import annotations

import enum
from collections import Counter
from typing import Any

import torch
from torch import nn

from anfer._partial.heap import MUTABLE
from anfer._partial.values import ATOMS

# Up to this many elements, the contents of a real integer tensor count as constants.
MAX_CONSTANT_ELEMENTS = 64
# Where a module keeps its members.
TABLES = ("_parameters", "_buffers", "_modules")
_VALUES = (torch.dtype, torch.device, torch.Size, enum.Enum)
_HOOKS = ("_forward_pre_hooks", "_forward_hooks")
_COMMON = frozenset(vars(nn.Module()))
# The tables that every module has. Only those of its hooks and its members bear on a call.
_BOOKKEEPING = _COMMON - {"training", *TABLES}
_MAX_DEPTH = 6


def contents_of(tensor: Any) -> Any:
    """Give the elements of a real tensor as a NumPy array, if they count as constants."""
    dtype = tensor.dtype
    if dtype.is_floating_point or dtype.is_complex or tensor.is_meta:
        return None
    return tensor.cpu().numpy().copy() if tensor.numel() <= MAX_CONSTANT_ELEMENTS else None


def is_ordinary(tensor: Any) -> bool:
    is_dense = tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_quantized
    return type(tensor) in (torch.Tensor, nn.Parameter) and is_dense


def has_hooks(module: Any) -> bool:
    return any(map(vars(module).get, _HOOKS))


def own_containers(module: Any) -> list[Any]:
    """Give its attributes that are containers, other than those that every module has."""
    own = vars(module).items()
    return [each for name, each in own if isinstance(each, MUTABLE) and name not in _COMMON]


class Tree:
    """Numbers the modules so that each is followed by those that belong to it alone.

    Two modules with one fingerprint then have their corresponding parts at equal distances.

    Attributes:
        ends: For each module, the number after that of its last part.
    """

    def __init__(self, root: Any, redirects: dict[int, Any]) -> None:
        self._redirects = redirects
        named = list(root.named_modules())
        self._names = {id(module): name for name, module in named}
        parents = Counter(id(child) for _, each in named for child in each._modules.values())
        self._shared = {key for key, count in parents.items() if count > 1} | {id(root)}
        self.modules: list[Any] = []
        self.ends: list[int] = []
        self.numbers: dict[int, int] = {}
        for _, module in named:
            if id(module) in self._shared:
                self._add(module)
        self._fingerprints: dict[int, int] = {}
        self._interned: dict[object, int] = {}
        self._version = 0

    def _add(self, module: Any) -> None:
        number = self.numbers[id(module)] = len(self.modules)
        self.modules.append(module)
        self.ends.append(0)
        for child in module._modules.values():
            if child is not None and id(child) not in self._shared:
                self._add(child)
        self.ends[number] = len(self.modules)

    def name_of(self, number: int) -> str:
        return str(self._names[id(self.modules[number])])

    def fingerprint(self, module: Any, version: int) -> int:
        """It leaves out the attributes that are numbers, which count only if they are read.

        `version` changes whenever a module may have.
        """
        if version != self._version:
            self._version, self._fingerprints = version, {}
        if id(module) not in self._fingerprints:
            own = vars(module)
            parts: list[object] = [type(module), has_hooks(module) and id(module)]
            if not self._redirects.keys().isdisjoint(map(id, (module, own, own["_modules"]))):
                parts.append(id(module))
            for name, value in own.items():
                if name == "_modules":
                    parts += [(key, self._of_child(each)) for key, each in value.items()]
                elif type(value) is int or type(value) is float:
                    parts.append((name, type(value)))
                elif name not in _BOOKKEEPING:
                    parts.append((name, self._key_of(value, 0)))
            self._fingerprints[id(module)] = self._interned.setdefault(
                tuple(parts), len(self._interned)
            )
        return self._fingerprints[id(module)]

    def _of_child(self, child: Any) -> object:
        if id(child) in self._shared or id(child) not in self.numbers:
            return ("object", id(child))
        return self.fingerprint(child, self._version)

    def _key_of(self, value: Any, depth: int) -> object:
        kind = type(value)
        if kind in ATOMS or isinstance(value, _VALUES):
            return kind, repr(value) if kind is float else value
        if depth < _MAX_DEPTH and id(value) not in self._redirects:
            if kind is tuple or kind is list:
                return kind, *[self._key_of(each, depth + 1) for each in value]
            if kind is dict:
                return kind, *[(type(k), k, self._key_of(v, depth + 1)) for k, v in value.items()]
            if isinstance(value, torch.Tensor) and is_ordinary(value):
                contents = contents_of(value)
                return (
                    kind,
                    value.dtype,
                    value.shape,
                    self._key_of(vars(value), depth + 1),
                    None if contents is None else contents.tobytes(),
                )
            # One that is not registered has no number, so all that it holds counts here.
            if (
                isinstance(value, nn.Module)
                and id(value) not in self.numbers
                and not has_hooks(value)
            ):
                own = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
                return kind, self._key_of(own, depth + 1)
        return "object", id(value)
