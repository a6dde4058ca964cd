"""Diagnostics, and the exceptions that carry them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning. `text` is the message with its place, as the command prints it.

    `cause` is a finer code for a failed run, such as ``"division-by-zero"``, or empty.
    """

    severity: str
    code: str
    node: str
    message: str
    text: str
    cause: str = ""

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """A model that cannot be read or provably fails, or options that do not fit it."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @property
    def code(self) -> str:
        """The first diagnostic's code, such as ``"truncated"``."""
        return self.diagnostics[0].code

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)


class InferenceWarning(UserWarning):
    """Something that inference worked around, such as an unknown operator."""


def error_of(code: str, message: str) -> Error:
    """Make an error that has no place."""
    return Error(Diagnostic("error", code, "", message, f"error: {message} [{code}]"))


def from_fields(*fields: str) -> Error:
    """Make the exception for an error of the extension module."""
    return Error(Diagnostic(*fields))
