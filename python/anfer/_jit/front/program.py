"""One program while it is written: its graphs, its composites, and what it read of Python."""

from __future__ import annotations

import ast
import collections
import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from anfer import _core
from anfer._builder import NOWHERE as NOWHERE
from anfer._jit.front.source import Source
from anfer._jit.library.expander import Composite
from anfer._jit.library.objects import CONSTRUCTOR
from anfer._jit.markers import Layout, Markers, is_users_class

# Asked for like a member, this tells whether an index may be a slice that is not written as one.
SLICES = "<slices>"
# The identity of what this gives must not have changed when compiled code is used again.
Reading = tuple[Callable[[], Any], Any]


class Inherited(NamedTuple):
    """The member that `super()` finds: the first of its name after `owner` in a class's order."""

    owner: type
    name: str


class Classes:
    """The users' classes that the program may have instances of, and those that it passes on."""

    def __init__(self) -> None:
        self._layouts: dict[Layout, None] = {}
        self._answers: dict[str | Inherited, tuple[bool, tuple[type, ...]]] = {}
        self.has_slices = False
        self.passed: dict[type, None] = {}

    def note(self, layout: Layout) -> None:
        if is_users_class(layout.kind):
            self._layouts[layout] = None
        self.has_slices |= layout.kind is slice

    def _find(self, name: str | Inherited) -> tuple[bool, tuple[type, ...]]:
        if name == CONSTRUCTOR:
            return False, tuple(self.passed)
        if name == SLICES:
            return self.has_slices, ()
        classes = dict.fromkeys(layout.kind for layout in self._layouts)
        is_field = any(name in layout.keys for layout in self._layouts)
        return is_field, tuple(cls for cls in classes if member_of(cls, name) is not None)

    def having(self, name: str | Inherited) -> tuple[bool, tuple[type, ...]]:
        """Whether any has a field of this name, and those with a method or a property of it."""
        if name not in self._answers:
            self._answers[name] = self._find(name)
        return self._answers[name]

    def were_complete(self) -> bool:
        """Whether the answers so far still hold. Later ones are given anew."""
        answers, self._answers = self._answers, {}
        return all(self._find(name) == answer for name, answer in answers.items())


def member_of(cls: type, name: str | Inherited) -> Any:
    """Give a method or a property that the class's author wrote."""
    if isinstance(name, Inherited):
        order = cls.__mro__
        later = order[order.index(name.owner) + 1 :] if name.owner in order else ()
        holder = next((each for each in later if name.name in vars(each)), None)
        return holder and member_of(holder, name.name)
    member = inspect.getattr_static(cls, name, None)
    function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "__func__", member))
    if not isinstance(function, FunctionType) or function.__code__.co_filename == "<string>":
        return None
    return None if function.__globals__["__name__"] in ("collections", "dataclasses") else member


class Translator(NamedTuple):
    """Translation is recursive. Its lower modules reach the higher ones through this.

    Attributes:
        body: Fills the graph of a function.
        builtin_value: Makes a function value of a callable that has no source to translate.
    """

    body: Callable[[Any], None]
    builtin_value: Callable[[Graph, Any], int]


class Program:
    """Some calls give an object that is already there only for some arguments, as np.diff does.

    Attributes:
        assumes_copies: Their results count as new, and they refuse those arguments.
        has_doubted: Otherwise their results count as shared. This tells that one did.
        marks_rows: `vmap` is written with markers, and not as a loop.
        has_marks: This tells that one was.
        is_transformed: It takes a gradient or uses `vmap`.
        may_share: It assigns to an item, or may return a view of an argument.
    """

    def __init__(
        self, translator: Translator, classes: Classes, *, assumes_copies: bool, marks_rows: bool
    ) -> None:
        self.translator = translator
        self.marks_rows, self.has_marks = marks_rows, False
        self.assumes_copies, self.has_doubted = assumes_copies, False
        self.is_transformed = self.may_share = False
        self.script = _core.Script()
        self.classes = classes
        self.markers = Markers()
        self.composites: list[Composite] = []
        self.readings: dict[Hashable, Reading] = {}
        # What other modules have made for this program, by their own keys.
        self.made: dict[Hashable, Any] = {}
        self._callees: dict[Hashable, int] = {}
        self._sources: dict[Source, int] = {}
        self._pending: collections.deque[Callable[[], None]] = collections.deque()

    def once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def doubts_copies(self) -> bool:
        self.has_doubted = not self.assumes_copies
        return self.has_doubted

    def later(self, task: Callable[[], None]) -> None:
        self._pending.append(task)

    def finish(self, entry: int) -> _core.Program:
        while self._pending:
            self._pending.popleft()()
        return self.script.finish(entry, "main")

    def read(self, key: Hashable, get: Callable[..., Any], *arguments: Any) -> Any:
        value = get(*arguments)
        self.readings[key] = (functools.partial(get, *arguments), value)
        return value

    def location(self, source: Source, node: ast.AST) -> int:
        if source not in self._sources:
            self._sources[source] = self.script.source(source.path, source.text)
        return self.script.location(self._sources[source], *source.span(node))

    def primitive(self, name: str) -> int:
        """Give a builtin, or one of anfer's own operators."""
        if name not in self._callees:
            qualified = name if name.islower() else f"anfer::{name}"
            self._callees[name] = self.script.primitive(qualified, {}, 1, 0)
        return self._callees[name]

    def composite(self, composite: Composite, name: str) -> int:
        # A signature's hash is slow, and equal ones are few.
        key = (
            *composite[::2],
            *((k, id(v) if k == "signature" else v) for k, v in composite.settings),
        )
        if key not in self._callees:
            number = len(self.composites)
            self._callees[key] = self.script.primitive(f"python::{name}", {"number": number}, 1, 1)
            self.composites.append(composite)
        return self._callees[key]


class Graph:
    """Writes into one graph. New nodes stand at `place`."""

    def __init__(
        self,
        program: Program,
        name: str,
        place: int,
        *,
        is_block: bool = True,
        recomputes: bool = False,
    ) -> None:
        self.program, self.name, self.place = program, name, place
        self.id = program.script.graph(name, place, None, is_block, False, recomputes)
        self._start = place

    @property
    def function(self) -> int:
        return self.program.script.function(self.id)

    def parameter(self, name: str, declared: Any = None) -> int:
        return self.program.script.parameter(self.id, name, self._start, declared, None)

    def parameters(self, *names: str) -> list[int]:
        return [self.parameter(name) for name in names]

    def literal(self, value: bool | float | str | None) -> int:
        marked = self.program.markers.text_of(value) if type(value) is str else value
        return self.program.script.constant(marked)

    def marker(self, value: Hashable) -> int:
        return self.program.script.constant(self.program.markers.text_of(value))

    def call(self, callee: int, *arguments: int) -> int:
        return self.program.script.apply(self.id, callee, arguments, self.place)

    def apply(self, primitive: str, *operands: int) -> int:
        return self.call(self.program.primitive(primitive), *operands)

    def item(self, whole: int, at: int) -> int:
        return self.apply("getitem", whole, self.literal(at))

    def items(self, whole: int, count: int) -> list[int]:
        return [self.item(whole, at) for at in range(count)]

    def record(self, layout: Layout, items: Sequence[int]) -> int:
        self.program.classes.note(layout)
        return self.apply("tuple", self.marker(layout), *items)

    def spell(
        self,
        spell: Callable[..., Any],
        /,
        *operands: int,
        _keywords: Sequence[str] = (),
        _label: str = "",
        **settings: Any,
    ) -> int:
        """Apply a composite. `_label` names it in messages."""
        composite = Composite(spell, tuple(settings.items()), tuple(_keywords))
        label = _label or settings.get("name") or getattr(spell, "__name__", "call")
        return self.call(self.program.composite(composite, label), *operands)

    def finish(self, result: int) -> None:
        self.program.script.set_result(self.id, result, [])
