"""The result of `view`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from html import escape
from typing import Any

from anfer import _core
from anfer._options import encode_path


@dataclass(frozen=True, repr=False)
class Page:
    """One HTML document that works offline. A notebook shows it inline."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, which appears whole or not at all."""
        _core.write_file(encode_path(path), self.html)

    def __repr__(self) -> str:
        return f"<anfer.Page of {len(self.html):,} characters; save() it and open it in a browser>"

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's script and style apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts" allowfullscreen title="anfer view" '
            'style="width: 100%; height: 640px; border: 1px solid #8884; resize: vertical" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )


def title_of(model: Any) -> str:
    """Name a file, a function or an object that can be called."""
    if isinstance(model, str | os.PathLike):
        return os.fsencode(os.path.basename(model)).decode(errors="replace")
    return str(getattr(model, "__name__", type(model).__name__)) if callable(model) else "model"
