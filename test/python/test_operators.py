"""The operator table against the installed schemas, and the rules against ONNX Runtime."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import missing_operators
import onnx
import pytest
from onnx import helper

import anfer

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="module")
def table():
    spec = importlib.util.spec_from_file_location("table", HERE / "../../tools/operator_table.py")
    module = sys.modules["table"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_signatures_are_those_of_the_installed_onnx(table):
    assert table.STANDARD_TABLE.read_text() == table.table_text(table.standard_signatures(), "onnx")


def test_coverage_page_is_current(table):
    assert table.COVERAGE_PAGE.read_text() == table.coverage_text()


def test_every_schema_has_a_rule_that_survives_unknown_operands(table):
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain not in table.STANDARD_DOMAINS or schema.name in table.HIGHER_ORDER:
            continue
        names = [f"x{at}" for at in range(schema.min_input)]
        node = helper.make_node(schema.name, names, ["y"], domain=schema.domain)
        inputs = [onnx.ValueInfoProto(name=name) for name in names]
        graph = helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name="y")])
        opset = helper.make_opsetid(schema.domain, schema.since_version)
        if schema.name != "Constant":
            report = anfer.analyze(helper.make_model(graph, opset_imports=[opset]))
            codes = {diagnostic.code for diagnostic in report.diagnostics}
            assert codes <= {"attribute", "resize", "arity"}, (schema.name, report.diagnostics)


def test_no_run_contradicts_what_is_stated_of_random_models():
    command = [sys.executable, "-B", "-m", "differential", "--cases", "1500", "--simplify"]
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_operator_of_the_installed_packages_lacks_a_row_or_a_rule():
    assert not list(missing_operators.missing())
