"""PyTorch's functions that compute no tensor: modes, checks, queries, and the parts of a module."""

from __future__ import annotations

import contextlib
import enum
import functools
import re
import types
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.attention
import torch.utils.checkpoint
from torch import nn

from anfer._partial import protocols, scalars
from anfer._partial.branches import operate
from anfer._partial.objects import natively
from anfer._partial.signals import Lost
from anfer._partial.values import ATOMS, is_symbolic, settled
from anfer._torch import creation, modules, prelude
from anfer._torch.methods import invoke
from anfer._torch.state import TorchRun
from anfer._torch.tensors import Shape, Tensor, sizes_of
from anfer._torch.tree import TABLES

# Each takes the run, and then the function's own arguments.
FORMS: dict[Any, Callable[..., Any]] = {}
# With constants, these only tell of the installation or of a mode.
_QUERY = re.compile(
    r"_?(is|has|get|are|can|current)_|_?\w+_(available|enabled|count)$|promote_types$"
)
# These tell a compiler something.
_HINTS = re.compile("(maybe_)?mark_|graph_break$")
_SETTINGS = (torch.dtype, torch.device, enum.Enum)
_PLAIN_CLASSES = (torch.device, torch.finfo, torch.iinfo, torch.Generator)
# These read the members of a module or a container, and call none.
_DEEP_READERS = re.compile(
    r"(named_)?(modules|parameters|buffers)$|get_(submodule|parameter|buffer)$"
)
_READERS = re.compile(
    _DEEP_READERS.pattern
    + r"|(named_)?children$|__(len|iter|getitem|contains)__$|keys$|values$|items$|_get_name$"
)
_READING_MODULES = (nn.Module.__module__, nn.Sequential.__module__)


def _constant(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


for _function in (
    torch.overrides.has_torch_function,
    torch.overrides.has_torch_function_unary,
    torch.overrides.has_torch_function_variadic,
    torch.jit.is_scripting,
    torch.jit.is_tracing,
    torch.compiler.is_compiling,
    torch.onnx.is_in_onnx_export,
    # The fused attention layers give what the plain ones do, and skip their submodules.
    torch.backends.mha.get_fastpath_enabled,
):
    FORMS[_function] = _constant(False)
for _function in (
    torch._C._log_api_usage_once,
    torch.cuda.empty_cache,
    torch.cuda.synchronize,
    torch.utils._pytree.register_pytree_node,
):
    FORMS[_function] = _constant(None)
for _function in (
    torch.nn.attention.sdpa_kernel,
    torch.backends.cuda.sdp_kernel,
    torch.profiler.record_function,
):
    FORMS[_function] = _constant(contextlib.nullcontext())


def _check(run: TorchRun, condition: Any, message: Any = "the check fails") -> None:
    flag = protocols.truth(run, condition)
    failure = run.raised(AssertionError(message if not callable(message) else "the check fails"))
    if type(flag) is not bool:
        run.code.require(flag.node, True, failure)
    elif not flag:
        raise failure


def _set_gradients(run: TorchRun, mode: Any) -> None:
    run.heap.touch(run.state)
    run.state["gradients"] = mode


def _inference_mode(run: TorchRun, mode: Any = True) -> Any:
    if type(mode) is not bool:
        raise Lost("this use of inference_mode is not supported")
    return run.call(torch.no_grad if mode else torch.enable_grad, (), {})


def _parameter(run: TorchRun, data: Any = None, requires_grad: Any = True) -> Any:
    """An empty parameter gives the new tensor its class and its identity."""
    identity = nn.Parameter(torch.empty(0, device="meta"))
    return operate(run, invoke, "Parameter", lambda x: Tensor(x.node, identity), [data], {})


def _autocast(run: TorchRun, *arguments: Any, enabled: Any = True, **keywords: Any) -> Any:
    if any(each is False for each in (enabled, *arguments[:3])):
        return contextlib.nullcontext()
    raise Lost("the dtypes under autocast are not followed")


def _set_dtypes(run: TorchRun, setting: Any, *rest: Any) -> None:
    if setting is not torch.get_default_dtype() and (setting, *rest)[-1] is not False:
        run.warn("unsupported", "this changes PyTorch's dtypes; all later results are unknown")
        run.has_unknown_dtypes = True


def _checkpoint(run: TorchRun, function: Any, *arguments: Any, **keywords: Any) -> Any:
    own = (
        "use_reentrant",
        "context_fn",
        "determinism_check",
        "debug",
        "preserve_rng_state",
        "early_stop",
    )
    return run.call(function, arguments, {k: each for k, each in keywords.items() if k not in own})


def _apply_function(run: TorchRun, cls: Any, *arguments: Any, **keywords: Any) -> Any:
    takes_context = cls.setup_context is torch.autograd.Function.setup_context
    return run.call(prelude.apply_function, (cls, takes_context, arguments, keywords), {})


def _register_hook(
    table: str,
    run: TorchRun,
    module: Any,
    hook: Any,
    *,
    prepend: bool = False,
    with_kwargs: bool = False,
    always_call: bool = False,
) -> Any:
    """PyTorch's own would count up a number that all modules share."""
    hooks, flags, key = vars(module)[table], vars(module)[f"{table}_with_kwargs"], object()
    protocols.store_item(run, hooks, key, hook)
    hooks.move_to_end(key, last=not prepend)
    if with_kwargs:
        protocols.store_item(run, flags, key, True)
    return run.call(prelude.HookHandle, (hooks, key), {})


def _size(run: TorchRun, sizes: Any = ()) -> Any:
    listed = run.call(list, (sizes,), {})
    return operate(run, invoke, "Size", lambda each: Shape(sizes_of([each])), [listed], {})


FORMS |= {
    torch._assert: _check,
    torch._check: _check,
    torch.Size: _size,
    torch.autocast: _autocast,
    torch.cuda.amp.autocast: _autocast,
    torch.cpu.amp.autocast: _autocast,
    torch.set_autocast_enabled: _set_dtypes,
    torch.set_default_dtype: _set_dtypes,
    torch.set_default_tensor_type: _set_dtypes,
    torch.inference_mode: _inference_mode,
    torch.is_inference_mode_enabled: lambda _: scalars.unknown(bool),
    torch.is_grad_enabled: lambda run: settled(run, run.state["gradients"]),
    torch._C._set_grad_enabled: _set_gradients,
    torch.is_tensor: lambda run, value: run.call(isinstance, (value, torch.Tensor), {}),
    torch.jit.annotate: lambda run, _, value: value,
    torch.sym_int: lambda run, value: run.call(int, (value,), {}),
    torch.sym_float: lambda run, value: run.call(float, (value,), {}),
    torch.sym_max: lambda run, *values: run.call(max, values, {}),
    torch.sym_min: lambda run, *values: run.call(min, values, {}),
    torch.utils.checkpoint.checkpoint: _checkpoint,
    torch.autograd.Function.apply.__func__: _apply_function,
    nn.Parameter: _parameter,
    nn.Buffer: lambda run, data, persistent=True: data,
    nn.Module.register_forward_hook: functools.partial(_register_hook, "_forward_hooks"),
    nn.Module.register_forward_pre_hook: functools.partial(_register_hook, "_forward_pre_hooks"),
    nn.Module.__call__: lambda run, module, /, *a, **k: modules.call_module(run, module, a, k),
    nn.Module.__getattr__: modules.get_member,
    nn.Module.__setattr__: modules.set_member,
    nn.Module.__delattr__: modules.set_member,
    nn.Module.register_buffer: lambda run, module, name, tensor, persistent=True: (
        modules.set_member(run, module, name, tensor)
    ),
    nn.RNNBase._update_flat_weights: lambda run, module: run.call(
        prelude.update_flat_weights, (module,), {}
    ),
    nn.RNNBase.flatten_parameters: _constant(None),
}


def _make_tensor(run: TorchRun, cls: Any, *arguments: Any, **keywords: Any) -> Any:
    dtype = torch.get_default_dtype() if cls is torch.Tensor else cls.dtype
    make = functools.partial(creation.legacy_tensor, dtype)
    return operate(run, invoke, cls.__name__, make, arguments, keywords)


def _are_settings(given: Any) -> bool:
    return all(type(each) in ATOMS or isinstance(each, _SETTINGS) for each in given)


def _holds_no_tensor(given: Any) -> bool:
    return not is_symbolic(given) and not any(isinstance(each, torch.Tensor) for each in given)


def _read_members(
    run: TorchRun, function: Any, module: Any, /, *arguments: Any, **keywords: Any
) -> Any:
    read = modules.modules_within(module) if _DEEP_READERS.match(function.__name__) else [module]
    if is_symbolic((arguments, keywords)) or any(
        modules.has_open_members(run, each) for each in read
    ):
        return run.interpret(function, (module, *arguments), keywords)
    result = natively(run, functools.partial(function, module), *arguments, **keywords)
    return protocols.Cursor(run, result) if hasattr(result, "__next__") else settled(run, result)


def _make_layer(run: TorchRun, cls: type, *arguments: Any, **keywords: Any) -> Any:
    """A layer that `forward` makes needs no weights, and must not draw random numbers for them."""
    with torch.device("meta"):
        layer = natively(run, cls, *arguments, **keywords)
    for name in TABLES:
        run.heap.made(vars(layer)[name])
    return run.made_instance(layer)


def form_of(run: TorchRun, function: Any, package: str) -> Callable[..., Any] | None:
    """Give what stands for one of PyTorch's callables that is not in the table of operators."""
    if type(function).__hash__ is not None and function in FORMS:
        return functools.partial(FORMS[function], run)
    name = getattr(function, "__name__", "")
    if package == "einops" and name == "get_backend":
        return _einops_backend(function)
    if package != "torch":
        return None
    if getattr(function, "__module__", "") == "torch._dynamo.decorators" and _HINTS.match(name):
        return _constant(None)
    if function is torch.Tensor or type(function) is type(torch.FloatTensor):
        return functools.partial(_make_tensor, run, function)
    if isinstance(function, type) and issubclass(function, _PLAIN_CLASSES):
        return lambda *a, **k: operate(run, protocols.structurally, run, function, *a, **k)
    if type(function) is types.FunctionType and function.__module__ in _READING_MODULES:
        return functools.partial(_read_members, run, function) if _READERS.match(name) else None
    is_layer = isinstance(function, type) and issubclass(function, nn.Module)
    if not is_layer and (isinstance(function, type) or not _QUERY.match(name)):
        return None

    def with_constants(*arguments: Any, **keywords: Any) -> Any:
        is_plain = _holds_no_tensor if is_layer else _are_settings
        if run.has_unknown_dtypes or not is_plain((*arguments, *keywords.values())):
            return run.handler_in_general(function)(arguments, keywords)
        if is_layer:
            return _make_layer(run, function, *arguments, **keywords)
        return natively(run, function, *arguments, **keywords)

    return with_constants


def _einops_backend(get_backend: Any) -> Callable[..., Any]:
    """The rest of einops is read from its source. Its own constructor would import Dynamo."""
    cls = get_backend.__globals__["TorchBackend"]
    backend = cls.__new__(cls)
    backend.torch = torch
    return _constant(backend)
