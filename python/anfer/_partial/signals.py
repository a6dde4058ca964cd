"""The ways in which evaluating a piece of code ends without a value."""

from __future__ import annotations

from typing import Any, NamedTuple


class Signal(BaseException):
    """It is no `Exception`, so that the library code that it passes through cannot catch it."""


class Lost(Signal):
    """The code cannot be followed, so neither its result nor what it changes is known.

    The message is empty if a warning has named the cause already.
    """


class Unsupported(Lost):
    """One operation cannot be followed. It changes nothing, and its result is unknown."""


class Abandoned(Lost):
    """The code may change any value of its callers, so nothing after it can be followed."""


class Undecided(Lost):
    """An operation needs the truth of a flag. It is tried again under each answer."""

    def __init__(self, flag: Any) -> None:
        super().__init__("a condition that depends on the inputs cannot be followed here")
        self.flag = flag


class Mismatch(NamedTuple):
    """Why an operation cannot take its operands, and the sizes that this speaks of."""

    code: str
    sizes: tuple[int | str | None, ...] = ()


class Raised(Signal):
    """The program raises an exception wherever it comes this way.

    Attributes:
        mismatch: None if a statement of the program raised it.
        call: The name and the arguments of the library function that failed, if one did.
        seen: What a handler gets for the exception.
    """

    def __init__(self, exception: BaseException, site: Any, mismatch: Mismatch | None = None):
        super().__init__(exception)
        self.exception, self.site, self.mismatch = exception, site, mismatch
        self.seen: Any = exception
        self.call: tuple[str, tuple[Any, ...]] | None = None
