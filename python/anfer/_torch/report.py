"""The report of a module, whose values are its submodules' results."""

from __future__ import annotations

import dataclasses
import json

from anfer import _core
from anfer._options import native_options
from anfer._report import Report, json_of_type, report_from, type_of_json
from anfer._torch.analysis import Analysis
from anfer._torch.layers import completed
from anfer._torch.summary import summary_of


def report_of_module(engine: _core.Engine, analysis: Analysis) -> Report:
    data = json.loads(analysis.result.json())
    inferred = {name: type_of_json(each) for name, each in data["outputs"].items()}
    data["outputs"] = {
        name: json_of_type(completed(each, inferred[name]))
        for name, each in analysis.outputs.items()
    }
    data["values"] = {
        each.name: json_of_type(each.output) for each in analysis.layers[1:] if each.output
    }
    for each in (*data["requirements"], *data["assumptions"], *data["unknowns"]):
        each["node"] = analysis.label_of(each["node"])
    data["assumptions"] = _assumptions(engine, analysis, data["assumptions"])
    fields = ("severity", "code", "node", "message")
    data["diagnostics"] = [
        {key: getattr(each, key) for key in fields} for each in analysis.diagnostics
    ]
    data["layers"] = [
        {
            "name": each.name,
            "kind": each.kind,
            "parameters": each.parameters,
            "multiply_adds": each.multiply_adds,
        }
        for each in analysis.layers
    ]
    report = report_from(data, json.dumps(data), analysis.diagnostics, "", analysis.result)
    report = dataclasses.replace(report, layers=tuple(analysis.layers))
    return dataclasses.replace(report, _summary=summary_of(report))


def _assumptions(
    engine: _core.Engine, analysis: Analysis, inferred: list[dict[str, str]]
) -> list[dict[str, str]]:
    """Add the typer's to the engine's, and leave out what is required or assumed elsewhere."""
    listed = {each["condition"]: each["node"] for each in inferred}
    assuming = engine.typer(native_options({"assume": list(listed)}))
    more = {
        text: node
        for text, node in analysis.assumed.items()
        if not node or not assuming.decide_text(text)
    }
    return [
        {"condition": text, "node": node}
        for text, node in (more | listed).items()
        if not node or not analysis.typer.decide_text(text)
    ]
