"""The keyword arguments of the engine's calls."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from anfer import _core
from anfer._domains import Domain, adapters
from anfer._types import Operand, Type

Rule: TypeAlias = Callable[[_core.RuleCall], Type | str | Sequence[Operand]]
"""Gives a custom operator's output, or a list of its outputs."""
Sample: TypeAlias = Mapping[str, object] | str | os.PathLike[str]
"""Arrays by the inputs' names, or the path of a ``.npz`` file of those."""


class OperatorOptions(TypedDict, total=False):
    """The keyword arguments of `Engine.infer_operator`.

    Attributes:
        assume: Conditions that are taken as true, such as ``"height % 32 == 0"``.
        no_assume: Leaves unknown the sizes that need an assumption.
        signatures: One-line signatures of custom operators.
        rules: Functions for custom operators, by ``"domain::Name"``.
    """

    assume: str | Sequence[str]
    no_assume: bool
    signatures: str | Sequence[str]
    rules: Mapping[str, Rule]


class Options(OperatorOptions, total=False):
    """The keyword arguments of `analyze` and `infer_shapes`: `OperatorOptions` and these.

    Attributes:
        dims: Binds names of sizes to numbers or formulas, or fixes an input that is one integer.
        inputs: Replaces the declared types of inputs.
        strict: Makes an unknown operator an error.
        trust_defaults: Reads overridable initializers as constants.
        trust_annotations: Takes from the model's annotations what inference cannot find.
        max_contexts: How many distinct calls are analysed before `Error` is raised.
        timeout: Seconds after which the analysis raises `Error`.
        domains: Analyses of your own, whose facts are found together with the types.
        axis_maps: Those of custom operators, such as ``{"my::Norm": "...d,d->...d ~d"}``.
    """

    dims: Mapping[str, int | str]
    inputs: Mapping[str, Type | str]
    strict: bool
    trust_defaults: bool
    trust_annotations: bool
    max_contexts: int
    timeout: float
    domains: Sequence[Domain[Any]]
    axis_maps: Mapping[str, str]


class FunctionOptions(TypedDict, total=False):
    """The keyword arguments of `analyze` for a function.

    Attributes:
        assume: Conditions that are taken as true.
        dims: Binds names of sizes to numbers or formulas.
        keywords: The function's own keyword arguments.
        domains: Analyses of your own.
    """

    assume: str | Sequence[str]
    dims: Mapping[str, int | str]
    keywords: Mapping[str, Any]
    domains: Sequence[Domain[Any]]


class ModuleOptions(OperatorOptions, total=False):
    """The keyword arguments of `analyze` for a PyTorch module: `OperatorOptions` and these.

    Attributes:
        dims: Binds names of sizes to numbers or formulas.
        keywords: The keyword arguments of the module's own call.
        strict: Makes an error of whatever leaves a result unknown.
    """

    dims: Mapping[str, int | str]
    keywords: Mapping[str, Any]
    strict: bool


class SimplifyOptions(Options, total=False):
    """The keyword arguments of `simplify`, beside those of `Options`.

    Attributes:
        values: Numbers or NumPy arrays to which inputs are fixed.
        freeze_defaults: Makes constants of the initializers that are listed as inputs.
        inline_functions: Inlines the model's local functions.
        drop_unread_inputs: Removes the inputs that nothing reads.
        from_values: Values of the main graph that become inputs.
        to_values: Values of the main graph that replace the outputs.
        static: Raises `Error` unless every size in the result is a number.
        skip: Names of rules, or of sets of rules, that do not run.
        max_growth: The bytes that a folded constant may add.
        check: Compares both models' outputs on sample inputs, in ONNX Runtime if need be.
        samples: Inputs to check on, in place of drawn ones.
    """

    values: Mapping[str, object]
    freeze_defaults: bool
    inline_functions: bool
    drop_unread_inputs: bool
    from_values: Sequence[str]
    to_values: Sequence[str]
    static: bool
    skip: Sequence[str]
    max_growth: int
    check: bool
    samples: Sample | Sequence[Sample]


SIMPLIFY_DEFAULTS: SimplifyOptions = {
    "values": {},
    "freeze_defaults": False,
    "inline_functions": False,
    "drop_unread_inputs": False,
    "from_values": (),
    "to_values": (),
    "static": False,
    "skip": (),
    "max_growth": 64 << 10,
    "check": False,
    "samples": (),
}


def listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def refuse_unknown(given: Iterable[str], known: type, message: str = "unknown option") -> None:
    """Raise TypeError for a name that is no key of the TypedDict `known`."""
    names = list(known.__annotations__)
    if unknown := set(given).difference(names):
        raise TypeError(f"{message} {min(unknown)!r}{_core.did_you_mean(min(unknown), names)}")


def native_options(options: Options) -> _core.Options:
    """Give the options to the extension module. An unknown one raises TypeError."""
    refuse_unknown(options, Options)
    native = _core.Options(
        not options.get("no_assume"),
        bool(options.get("strict")),
        bool(options.get("trust_defaults")),
        bool(options.get("trust_annotations")),
        listed(options.get("assume") or ()),
    )
    for name, size in (options.get("dims") or {}).items():
        native.set_dim(name, size)
    for name, type_ in (options.get("inputs") or {}).items():
        native.set_input(name, type_)
    for signature in listed(options.get("signatures") or ()):
        native.add_signatures(signature)
    for name, rule in (options.get("rules") or {}).items():
        native.add_rule(name, rule, Type)
    for name, notation in (options.get("axis_maps") or {}).items():
        native.set_axis_map(name, notation)
    for adapter in adapters(options.get("domains") or ()):
        native.add_domain(adapter)
    if (most := options.get("max_contexts")) is not None:
        native.set_max_contexts(most)
    if (timeout := options.get("timeout")) is not None:
        native.set_timeout(timeout)
    return native


def encode_path(path: str | os.PathLike[str]) -> bytes:
    """Spell a path for the extension module, to which "-" is a standard stream."""
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return b"./-" if encoded == b"-" else encoded
