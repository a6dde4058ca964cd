"""Answers the engine when it meets a composite."""

from __future__ import annotations

import contextvars
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from anfer import _core
from anfer._jit.exceptions import failure
from anfer._jit.library import values
from anfer._jit.markers import Markers

# These may be what the program means to happen in some run, so only such a run fails.
_RUN_TIME_ERRORS = (ArithmeticError, LookupError, ValueError)
# Python names the library's own function where the arguments do not fit it.
_OWN_NAME = re.compile(r"^\S+\(\) (?=got|takes|missing)")
# It names the classes that stand for the user's values, too.
_OWN_CLASS = re.compile(r"\b(Value|Record|Layout)\b")


class Composite(NamedTuple):
    """A function of the library with its settings. Its last operands are passed by `keywords`."""

    spell: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...]
    keywords: tuple[str, ...]


@dataclass(frozen=True)
class Expander:
    composites: Sequence[Composite]
    markers: Markers
    unrolls: bool
    assumes_copies: bool
    is_transformed: bool
    has_memory: bool
    # On any thread, an expansion sees the caller's settings, such as `np.errstate`.
    settings: contextvars.Context = field(default_factory=contextvars.copy_context)

    def __call__(self, number: int, expansion: _core.Expansion) -> int | tuple[str, str]:
        return self.settings.copy().run(self._expand, number, expansion)

    def _expand(self, number: int, expansion: _core.Expansion) -> int | tuple[str, str]:
        spell, settings, keywords = self.composites[number]
        memory = values.Memory(set(), set()) if self.has_memory else None
        context = values.Context(
            expansion, self.markers, self.unrolls, self.assumes_copies, self.is_transformed, memory
        )
        values.current.set(context)
        try:
            operands = [values.wrap(at) for at in expansion.operands()]
            count = len(operands) - len(keywords)
            named = dict(zip(keywords, operands[count:], strict=True))
            return values.held(spell(*operands[:count], **named, **dict(settings)))
        except values.Refusal as refusal:
            return refusal.code, str(refusal)
        except _RUN_TIME_ERRORS as error:
            return failure(type(error).__name__, str(error))
        except (TypeError, AttributeError) as error:
            if _OWN_CLASS.search(str(error)):
                return "type", "in compiled code this does not take values of these types"
            return "type", _OWN_NAME.sub("in compiled code this function ", str(error))
