"""``anfer infer package.module:factory``, for which the user's own code is imported and called."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from anfer._engine import Engine, is_module
from anfer._errors import Diagnostic, Error, error_of
from anfer._types import Type

_COMMON = {"assume", "dim", "input", "no-assume", "op", "ops", "threads"}
_FLAGS = {"infer": _COMMON | {"json", "strict", "verbose"}, "view": _COMMON | {"output"}}


def _made(factory: str) -> Any:
    home, _, name = factory.rpartition(":")
    is_file = home.endswith(".py")
    sys.path.insert(0, str(Path(home).parent.resolve() if is_file else Path.cwd()))
    try:
        found: Any = importlib.import_module(Path(home).stem if is_file else home)
        found = functools.reduce(getattr, name.split("."), found)
        made = found if is_module(found) or not callable(found) else found()
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames[1:] if "importlib" not in each.filename]
        place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
        raise error_of("bad-factory", f"{factory} fails{place}: {error!r}") from None
    if not is_module(made):
        raise error_of(
            "bad-factory", f"{factory} gives a {type(made).__name__}, and no torch.nn.Module"
        )
    return made


def _arguments(module: Any, inputs: list[tuple[str, Type]]) -> tuple[list[Any], dict[str, Type]]:
    """An input goes to the parameter of its name, or else to the next by position."""
    from anfer._torch.inputs import Named, parameter_names

    positional: list[Any] = []
    keywords = {}
    by_position, by_name = parameter_names(module)
    for name, given in inputs:
        type_ = given._replace(dtype=given.dtype or "float32")
        if name in by_name and by_position[len(positional) :][:1] != [name]:
            keywords[name] = type_
        else:
            positional.append(Named(name, type_) if name else type_)
    return positional, keywords


def _run(
    command: str,
    factory: str,
    inputs: list[tuple[str, Type]],
    dims: dict[str, Any],
    flags: dict[str, list[str]],
) -> int:
    # Standard output is for the result alone.
    with contextlib.redirect_stdout(sys.stderr):
        module = _made(factory)
        arguments, keywords = _arguments(module, inputs)
    files = [Path(each).read_text(encoding="utf-8-sig") for each in flags.get("ops", ())]
    options: dict[str, Any] = {
        "assume": flags.get("assume", []),
        "dims": dims,
        "keywords": keywords,
        "no_assume": "no-assume" in flags,
        "signatures": [*files, *flags.get("op", ())],
        "strict": "strict" in flags,
    }
    engine = Engine(int(flags.get("threads", ["0"])[-1]))
    report = engine.analyze(module, *arguments, **options)
    for diagnostic in report.diagnostics:
        print(diagnostic, file=sys.stderr)
    if command == "view":
        page, output = engine.view(module, *arguments, **options), flags["output"][-1]
        sys.stdout.write(page.html) if output == "-" else page.save(output)
    elif "json" in flags:
        print(report.to_json())
    else:
        from anfer._torch.summary import summary_of

        print(summary_of(report, is_whole="verbose" in flags), end="")
    return 0 if report.ok else 1


def _complain(diagnostic: Diagnostic, as_json: bool) -> None:
    print(diagnostic, file=sys.stderr)
    if as_json:
        fields = {key: getattr(diagnostic, key) for key in ("severity", "code", "node", "message")}
        print(json.dumps({"version": 1, "diagnostics": [fields]}))


def run_module(
    command: str,
    factory: bytes,
    inputs: list[tuple[str, Type]],
    dims: dict[str, Any],
    given: dict[str, list[bytes]],
) -> int:
    """Do what the command line has asked for, and give the exit status."""
    flags = {name: list(map(os.fsdecode, values)) for name, values in given.items()}
    if command not in _FLAGS:
        misuse = f"`{command}` takes no PyTorch module, but `infer` and `view` do"
    elif others := flags.keys() - _FLAGS[command]:
        misuse = f"--{min(others)} does not apply to a PyTorch module"
    elif command == "view" and "output" not in flags:
        misuse = "`view` needs -o PAGE.html"
    else:
        try:
            return _run(command, os.fsdecode(factory), inputs, dims, flags)
        except Error as error:
            _complain(error.diagnostics[0], "json" in flags)
            return 1
    print(f"anfer: {misuse} (see --help)", file=sys.stderr)
    return 2
