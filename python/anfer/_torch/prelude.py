"""Parts of PyTorch as Python that is evaluated like the model's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.nn.modules import module as shared


def call_with_hooks(
    module: Any, forward: Callable[..., Any], arguments: Any, keywords: dict[str, Any]
) -> Any:
    for key, hook in [
        *shared._global_forward_pre_hooks.items(),
        *module._forward_pre_hooks.items(),
    ]:
        if key in module._forward_pre_hooks_with_kwargs:
            arguments, keywords = hook(module, arguments, keywords) or (arguments, keywords)
        elif (given := hook(module, arguments)) is not None:
            arguments = given if isinstance(given, tuple) else (given,)
    result = forward(*arguments, **keywords)
    for key, hook in [*shared._global_forward_hooks.items(), *module._forward_hooks.items()]:
        if (
            key in module._forward_hooks_with_kwargs
            or key in shared._global_forward_hooks_with_kwargs
        ):
            given = hook(module, arguments, keywords, result)
        else:
            given = hook(module, arguments, result)
        if given is not None:
            result = given
    return result


class HookHandle:
    def __init__(self, hooks: dict[Any, Any], key: Any) -> None:
        self.hooks, self.key = hooks, key

    def remove(self) -> None:
        self.hooks.pop(self.key, None)


class FunctionContext:
    """What the `forward` of a `torch.autograd.Function` is given."""

    def __init__(self, count: int) -> None:
        self.needs_input_grad = (False,) * count

    def _ignore(self, *_: Any) -> None:
        pass

    save_for_backward = save_for_forward = set_materialize_grads = _ignore
    mark_dirty = mark_non_differentiable = _ignore


def apply_function(cls: Any, takes_context: bool, arguments: Any, keywords: Any) -> Any:
    context = (FunctionContext(len(arguments)),) if takes_context else ()
    return cls.forward(*context, *arguments, **keywords)


def update_flat_weights(layer: Any) -> None:
    """A recurrent layer keeps a list of its weights, which a parametrization makes stale."""
    weights = [getattr(layer, name, None) for name in layer._flat_weights_names]
    if any(a is not b for a, b in zip(weights, layer._flat_weights, strict=True)):
        layer._flat_weights = weights
