"""The state of one evaluation, and what it asks of a dialect."""

from __future__ import annotations

import abc
import contextvars
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from anfer import _core
from anfer._partial.code import Code, Site
from anfer._partial.definitions import Definition, File, definition_of
from anfer._partial.heap import Heap
from anfer._partial.signals import Lost, Raised

MAX_STEPS = 2_000_000
# Stands for a variable, a key or an attribute that is not there.
ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "<absent>"})()
Keywords = Mapping[str, Any]
Handler = Callable[[Sequence[Any], Keywords], Any]


class Variables(dict[str, Any]):
    """Those of one frame."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Frame:
    """One call of a function, or one comprehension.

    Attributes:
        function: The real function that it is, or that it is nested in.
        outer: The frame that it is nested in.
        caller: The frame and the syntax of the call.
        is_library: Whether messages point at its caller instead.
        homes: For each name that is declared nonlocal or global, the dictionary that holds it.
        on_yield: Takes what the generator of a context manager yields.
        handled: The exception that a handler is running for.
    """

    run: Run
    definition: Definition
    function: Any
    variables: Variables
    outer: Frame | None
    caller: tuple[Any, Any]
    is_library: bool
    homes: dict[str, dict[str, Any]] | None = None
    on_yield: Callable[[Any], Any] | None = None
    handled: Raised | None = None


class Closure:
    """A function that the evaluated code has defined."""

    def __init__(
        self, definition: Definition, frame: Frame, defaults: Sequence[Any], named: Keywords
    ) -> None:
        self.definition, self.frame = definition, frame
        self.__defaults__, self.__kwdefaults__ = defaults, named
        self.__name__ = self.__qualname__ = definition.name

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.frame.run.call(self, arguments, keywords)


@dataclass(frozen=True, slots=True)
class Native:
    """A function of the evaluator's own, which the evaluated code may hold and call."""

    function: Callable[..., Any]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


@dataclass(frozen=True, slots=True, eq=False)
class Binding:
    """The value of a context variable. It also serves as the token that restores the one before."""

    value: Any
    time: int
    before: Any


class Line(NamedTuple):
    """A piece of source, for messages."""

    file: File
    syntax: Any

    @property
    def number(self) -> int:
        return int(self.file.offset + self.syntax.lineno)

    @property
    def text(self) -> str:
        return self.file.lines[self.number - 1].rstrip("\n")

    @property
    def length(self) -> int:
        """In bytes, up to the end of the first line."""
        is_short = self.syntax.end_lineno == self.syntax.lineno
        end = self.syntax.end_col_offset if is_short else len(self.text.encode())
        return int(max(end - self.syntax.col_offset, 1))


def line_of(site: Site) -> Line | None:
    """Give the innermost line that is no library's, or else the innermost of all."""
    frame, syntax = site.frame, site.syntax
    while frame is not None and frame.is_library:
        frame, syntax = frame.caller
    if frame is None:
        frame, syntax = site.frame, site.syntax
    return None if frame is None else Line(frame.definition.file, syntax)


class Run(abc.ABC):
    """A dialect derives from this, through `Evaluator`.

    Attributes:
        arrays: The classes of the dialect's real arrays.
        subclasses: Those of their subclasses that are followed.
        libraries: The packages into which messages do not point.
        context: The context variables that the code has set.
        lookups: What foreign objects' own `__getattribute__` gave, while none had changed.
        warnings: Each with its code, its message and its site, once for each line.
        gaps: Why values were forgotten, which is worth a warning only if a result is unknown.
        failed_paths: The mismatches that only some inputs lead to.
        open_lookups: Counts the running calls whose AttributeError says that a lookup fails.
        has_numpy_floats: Whether a symbolic float may be one of NumPy's.
    """

    arrays: tuple[type, ...] = ()
    subclasses: tuple[type, ...] = ()
    libraries: tuple[str, ...] = ()

    def __init__(self, typer: _core.Typer) -> None:
        self.code = Code(typer)
        self.heap = Heap()
        self.context: dict[Any, Binding] = self.heap.made({})
        self.lookups: dict[tuple[int, str, int], Any] = {}
        self.warnings: dict[Any, tuple[str, str, Site]] = {}
        self.gaps: list[tuple[str, Site]] = []
        self.failed_paths: list[Raised] = []
        self._definitions: dict[int, tuple[Definition | None, Any]] = {}
        self.members: dict[tuple[type, str], Any] = {}
        self.steps = self.depth = self.open_branches = self.open_lookups = 0
        self.has_numpy_floats = False

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise Lost(f"the analysis gives up after {MAX_STEPS:,} steps")

    def warn(self, code: str, message: str, site: Site | None = None) -> None:
        site = site or self.code.site
        line = line_of(site)
        self.warnings.setdefault((line and line.syntax, message), (code, message, site))

    def note_gap(self, reason: str) -> None:
        self.gaps.append((reason, self.code.site))

    def raised(self, exception: BaseException) -> Raised:
        return Raised(exception, self.code.site)

    def definition_of(self, function: Any) -> Definition | None:
        if type(function) is Closure:
            return function.definition
        code = function.__code__
        if id(code) not in self._definitions:
            self._definitions[id(code)] = definition_of(function), code
        return self._definitions[id(code)][0]

    def made_instance(self, instance: Any) -> Any:
        if type(instance).__dictoffset__:
            self.heap.made(object.__getattribute__(instance, "__dict__"))
        return self.heap.made(instance)

    @abc.abstractmethod
    def call(self, callee: Any, arguments: Sequence[Any], keywords: Keywords) -> Any: ...

    @abc.abstractmethod
    def enter(self, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Frame:
        """Give the frame of a call that has not started."""

    @abc.abstractmethod
    def execute(self, frame: Frame) -> Any: ...

    @abc.abstractmethod
    def lift(self, array: Any) -> Any:
        """Give the symbolic value of a real array."""

    @abc.abstractmethod
    def store_on_array(self, array: Any, name: str, value: Any) -> None:
        """Assign one of its attributes."""

    @abc.abstractmethod
    def are_distinct(self, a: Any, b: Any) -> bool:
        """Whether two arrays with different identities are surely different objects."""

    @abc.abstractmethod
    def stacked(self, first: Any, count: Any, origin: list[Any]) -> Any:
        """Give what stands for the list `origin`, which holds so many arrays like `first`."""

    @abc.abstractmethod
    def joined(self, first: Any, axis: int, size: Any, origin: list[Any]) -> Any:
        """Likewise for arrays like `first`, whose sizes along one axis add up to `size`."""

    @abc.abstractmethod
    def handler_of(self, function: Any) -> Handler | None:
        """Give what does the work of one of the dialect's functions or classes."""

    @abc.abstractmethod
    def is_inert(self, manager: Any) -> bool:
        """Whether a context manager of the dialect changes nothing that is followed."""

    @abc.abstractmethod
    def note_inspection(self, values: Sequence[Any]) -> None:
        """Called when CPython may look at the identity of these objects, or at all their state."""

    @abc.abstractmethod
    def note_comparison(self, a: Any, b: Any) -> None:
        """Called when the code asks whether two objects are one."""

    @abc.abstractmethod
    def note_read(self, owner: Any, name: str) -> None:
        """Called when a number is read from an object's own dictionary.

        With "__dict__", when that itself is read, or any state of an object that the code made.
        """

    @abc.abstractmethod
    def note_binding(self, variable: Any, time: int | None) -> None:
        """Called when a context variable is read, with the heap's time at which it was set."""

    @abc.abstractmethod
    def note_escape(self, value: Any) -> None:
        """Called for each object that gets into code which is not followed."""


current: contextvars.ContextVar[Run] = contextvars.ContextVar("run")
