"""PyTorch, as the evaluator sees it."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from anfer._partial.branches import operate
from anfer._partial.natives import package_of
from anfer._partial.objects import natively
from anfer._partial.signals import Abandoned, Lost, Unsupported
from anfer._partial.state import ABSENT, Handler, Keywords, Native
from anfer._partial.values import UNKNOWN, forget
from anfer._torch import environment, layout, modules, sharing
from anfer._torch.methods import ATTRIBUTES, assign_data, decomposition_of, invoke
from anfer._torch.state import TorchRun
from anfer._torch.table import FUNCTIONAL
from anfer._torch.tensors import DTYPES, Pieces, Rows, Shape, Tensor, constant, opaque
from anfer._torch.tree import own_containers

_FUNCTIONAL_MODULES = ("torch.nn.functional", "torch.functional")
# Those of the functions that PyTorch has in C++, with the names that users know them by.
_NATIVE_MODULES = {
    "torch": "torch.",
    "torch._C._nn": "torch.nn.functional.",
    "torch._C._fft": "torch.",
    "torch._C._linalg": "torch.",
    "torch._C._special": "torch.",
}
_DESCRIPTORS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_VALUES = (torch.Size, torch.dtype, torch.device, Shape)


def _spread(function: Callable[..., Any]) -> Handler:
    return lambda arguments, keywords: function(*arguments, **keywords)


class Dialect(TorchRun):
    """Tells the evaluator what PyTorch's objects do."""

    def lift(self, array: Any) -> Tensor:
        code = self.code
        if (found := code.cached(id(array))) is None:
            found = code.graph.cache[id(array)] = Tensor(constant(array).node, array)
            # It may have been changed in place before it is read here.
            found.node.serial = -1
        return found  # type: ignore[no-any-return]

    def are_distinct(self, a: Any, b: Any) -> bool:
        return all(isinstance(each.identity, torch.Tensor) for each in (a, b))

    def stacked(self, first: Any, count: Any, origin: list[Any]) -> Any:
        return Rows(opaque([count, *first.shape], first.dtype, first).node, origin)

    def joined(self, first: Any, axis: int, size: Any, origin: list[Any]) -> Any:
        return Pieces(
            opaque(layout.with_size(first, axis, size), first.dtype, first).node, origin, axis
        )

    def attribute_of(self, tensor: Tensor, name: str) -> Any:
        if name in ATTRIBUTES:
            return ATTRIBUTES[name](tensor)
        if name == "device":
            return self.device
        if name in ("is_cpu", "is_cuda", "is_meta", "is_mps", "is_xpu", "is_xla"):
            return self.device.type == name.removeprefix("is_")
        if isinstance(tensor.identity, torch.Tensor) and name in vars(tensor.identity):
            self.effects.is_unique = True
            return vars(tensor.identity)[name]
        if not hasattr(torch.Tensor, name):
            return ABSENT
        if not callable(getattr(torch.Tensor, name)):
            raise Unsupported(f"the attribute {name!r} of a tensor is not supported")
        return Native(lambda *a, **k: self._method(name)((tensor, *a), k))

    def store_on_array(self, array: Any, name: str, value: Any) -> None:
        if name == "data":
            if operate(self, invoke, name, assign_data, (array, value), {}) is UNKNOWN:
                raise Abandoned("")
        elif name != "requires_grad":
            raise Lost(f"assigning the attribute {name!r} of a tensor is not supported")

    def _method(self, name: str) -> Handler:
        name = {"__rdiv__": "__rtruediv__", "__div__": "__truediv__"}.get(name, name)
        if name.startswith("__") and name in vars(Tensor):
            return lambda a, _: operate(self, invoke, name, getattr(Tensor, name), a, {})
        return self._operator(name, f"torch.Tensor.{name}", decomposition_of(name, is_method=True))

    def _operator(self, name: str, full_name: str, function: Callable[..., Any] | None) -> Handler:
        if (signed := self.signatures.handler_of(None, full_name)) is not None:
            return _spread(signed)
        if function is not None:
            return functools.partial(operate, self, invoke, name, function)

        def unknown(arguments: Sequence[Any], keywords: Keywords) -> Any:
            if name.endswith("_") or "out" in keywords:
                raise Lost(f"nothing is known of {full_name}, which changes a tensor")
            return self.call_unknown(None, arguments, keywords, full_name)

        return unknown

    def call_unknown(
        self, function: Any, arguments: Sequence[Any], keywords: Keywords, name: str = ""
    ) -> Any:
        for dtype in DTYPES:
            self.overwrite(dtype)
        return super().call_unknown(function, arguments, keywords, name)

    def handler_of(self, function: Any) -> Handler | None:
        if isinstance(function, nn.Module):
            if type(function).__call__ is not nn.Module.__call__:
                return None
            return functools.partial(modules.call_module, self, function)
        if isinstance(getattr(function, "__self__", None), _VALUES) and callable(function):
            return (
                _spread(functools.partial(natively, self, function))
                if type(function.__self__) is not Shape
                else None
            )
        if function is Shape.numel:
            return _spread(function)
        if isinstance(function, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
            space, _, name = str(function).partition(".")
            name = name.partition(".")[0]
            return self._operator(
                name, f"{space}.{name}", decomposition_of(name, False) if space == "aten" else None
            )
        is_function = isinstance(function, types.FunctionType | types.BuiltinFunctionType)
        if (
            not isinstance(function, type)
            and (signed := self.signatures.handler_of(function)) is not None
        ):
            return _spread(signed)
        # What `torch.compile` or `torch.jit.script` was given.
        for name in ("_torchdynamo_orig_callable", "_torchdynamo_inline"):
            if (
                original := vars(function).get(name) if hasattr(function, "__dict__") else None
            ) and not isinstance(function, type):
                return functools.partial(self.call, original)
        name, module = getattr(function, "__name__", ""), getattr(function, "__module__", None)
        if isinstance(function, _DESCRIPTORS) and function.__objclass__ is torch._C.TensorBase:
            return self._method(name)
        if is_function and module == "torch._tensor" and vars(torch.Tensor).get(name) is function:
            return self._method(name)
        if is_function and module in _FUNCTIONAL_MODULES and name in FUNCTIONAL:
            return self._operator(name, f"{module}.{name}", FUNCTIONAL[name])
        is_native = type(function) is types.BuiltinFunctionType and module in _NATIVE_MODULES
        known = decomposition_of(name, is_method=False) if is_native else None
        if known is None and (form := environment.form_of(self, function, package_of(function))):
            return _spread(form)
        return self._operator(name, _NATIVE_MODULES[module] + name, known) if is_native else None  # type: ignore[index]

    def is_inert(self, manager: Any) -> bool:
        if isinstance(manager, torch.autocast) and manager._enabled:
            raise Lost("the dtypes under autocast are not followed")
        return isinstance(
            manager, torch.autocast | torch.inference_mode | torch.device | torch.cuda.device
        )

    def note_read(self, owner: Any, name: str) -> None:
        number = self.tree.numbers.get(id(owner))
        if number is not None and name != "__dict__":
            self.effects.reads[number, name] += 1
        elif number is not None or id(owner) in self.effects.stores:
            self.effects.is_unique = True

    def note_inspection(self, values: Sequence[Any]) -> None:
        for each in values:
            if id(each) in self.tree.numbers or type(each) in (torch.Tensor, nn.Parameter):
                self.effects.is_unique = True

    def note_comparison(self, a: Any, b: Any) -> None:
        """A module's fingerprint holds the contents of such objects, and not their identities."""
        kinds = (nn.Module, torch.Tensor, Tensor, list, dict, tuple)
        if isinstance(a, kinds) and isinstance(b, kinds) and {type(a), type(b)} != {Tensor}:
            self.effects.is_unique = True

    def note_binding(self, variable: Any, time: int | None) -> None:
        self.effects.note_binding(variable, time)

    def call_method(self, method: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        if id(method.__self__) in self.effects.stores:
            return sharing.call_store(self, method, arguments, keywords)
        return super().call_method(method, arguments, keywords)

    def note_escape(self, value: Any) -> None:
        """Code that is given a module may call it, or any of its parts, and change them."""
        if isinstance(value, nn.Module):
            for part in modules.modules_within(value):
                self.heap.redirect(part, UNKNOWN)
                for each in own_containers(part):
                    forget(self, each)
                if (number := self.tree.numbers.get(id(part))) is not None:
                    modules.mark(self, number, UNKNOWN)
