"""The page of `anfer view`, used in headless Chromium as a reader would use it."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import sync_playwright
from support import EXAMPLE, ROOT, anfer, parse, run_in_onnxruntime, save

import anfer as package


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_html(browser, tmp_path):
    """Opens a document offline. An error, a dialog or any other request fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1440, "height": 900})
    faults = []

    def open_html(html):
        path = tmp_path / "page.html"
        path.write_text(html)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda each: each.url == path.as_uri() or faults.append(each.url))
        page.goto(path.as_uri())
        return page

    yield open_html
    context.close()
    assert not faults


@pytest.fixture
def view(open_html, tmp_path):
    def view(model, *flags, status=0):
        path = save(model, tmp_path) if isinstance(model, onnx.ModelProto) else model
        anfer("view", path, "-o", tmp_path / "out.html", *flags, status=status)
        return open_html((tmp_path / "out.html").read_text())

    return view


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def boxes(page):
    return texts(page, "#drawing .box:not(.input, .output) text:first-of-type")


def labels(page):
    """The type on each edge, which may take several lines."""
    script = "(all) => all.map((label) => [...label.querySelectorAll('text:not(.fact)')])"
    script += ".map((lines) => lines.map((line) => line.textContent).join(''))"
    return page.locator("#drawing .label").evaluate_all(script)


def box(page, title):
    return page.locator("#drawing .scope", has=page.locator(f"text:text-is({json.dumps(title)})"))


def type_size(page, name, number):
    page.get_by_label(name, exact=True).fill(str(number))


def total(page, cost):
    return page.locator(f"#totals [data-cost={cost}]").get_attribute("title")


def model_of(nodes, inputs, output, weights=()):
    infos = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()]
    result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "main", infos, [result], weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 19)])


def stack(layers, name_of, steps=("Relu", "Neg", "Abs")):
    """Layers of a product and some steps, with a skip connection around each."""
    nodes, weights, last = [], [], "x"
    for layer in range(layers):
        skipped = last
        weights.append(numpy_helper.from_array(np.eye(4, dtype="f"), f"w{layer}"))
        for at, op in enumerate(["MatMul", *steps, "Add"]):
            name = name_of(layer, f"{op}_{at}")
            more = {"MatMul": [f"w{layer}"], "Add": [skipped]}.get(op, [])
            nodes.append(helper.make_node(op, [last, *more], [f"{name}_output_0"], name))
            last = f"{name}_output_0"
    nodes.append(helper.make_node("Softmax", [last], ["y"], "head"))
    return model_of(nodes, {"x": ["batch", "tokens", 4]}, "y", weights)


def exported_name(layer, step):
    return f"/model/layers.{layer}/{'mix' if 'Add' not in step else 'skip'}/{step}"


def test_every_edge_has_its_formula(view):
    page = view(EXAMPLE)
    assert page.title() == "encoder.onnx"
    assert page.locator("#drawing .edge").count() == len(labels(page)) > 8
    assert "f32[batch, 3, height, width]" in labels(page)
    assert "f32[batch, (height // 4)*(width // 4), 16]" in labels(page)


def test_typed_sizes_give_the_shapes_of_a_run_and_its_cost(view):
    model = onnx.load(EXAMPLE)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    page = view(EXAMPLE)
    page.check("#arithmetic")
    for sizes in [(2, 22, 36), (1, 4, 10)]:
        given = dict(zip(["batch", "height", "width"], sizes, strict=True))
        for name, number in given.items():
            type_size(page, name, number)
        image = np.zeros((sizes[0], 3, *sizes[1:]), "f")
        run = run_in_onnxruntime(model, {"image": image}) | {"image": image}
        shown = dict(zip(texts(page, "#drawing .label title"), labels(page), strict=True))
        assert {name: json.loads(text[3:]) for name, text in shown.items()} == {
            name: list(array.shape) for name, array in run.items()
        }
        cost = package.cost(EXAMPLE, dims=given)
        assert total(page, "work") == str(cost.multiply_adds)
        assert total(page, "peak") == str(cost.peak_bytes)
        assert total(page, "parameters") == str(cost.parameters)
        assert not page.locator(".broken").count()


def test_a_size_marks_the_requirements_that_it_breaks(view):
    page = view(EXAMPLE)
    type_size(page, "height", 33)
    (broken,) = texts(page, "#conditions .broken .text")
    assert "height % 2 == 0" in broken
    page.click("#conditions .broken .link")
    assert texts(page, "#drawing .broken.selected text") == ["Concat", "skip"]
    assert "f32[batch, 8*(width // 4), 16]" in labels(page)
    type_size(page, "height", "-3x")
    assert page.get_by_label("height", exact=True).get_attribute("aria-invalid") == "true"
    assert not page.locator(".broken").count()
    assert "f32[batch, 3, height, width]" in labels(page)


def test_formulas_mean_what_they_mean_in_python(view):
    formulas = [
        "(a - 7) // 2 + -b % 3",
        "-((a + 3) // -4)*-4 % (b + 2)",
        "max(a - 2, 0, b)*min(b, 3) - min(a*b, a*b + a)",
        "(6*a + 5) // 3 + (6*a + 5) % -3 + (a + b)*(a - b)",
        "9223372036854775807*a // (b + 1)",
        f"max({', '.join(f'{n}*b - {n * n} - a' for n in range(60))})",
    ]
    conditions = ["a == 0 or b // a <= 2", "not (a != b or 1 < b <= 9)", "a >= b and a % 2 > 0"]
    cases = [(a, b) for a in (0, 1, 5, 12) for b in (0, 1, 5, 11)]
    script = """([formulas, conditions, cases]) => cases.map(([a, b]) => {
      const bind = (pairs) => new Bindings(new Vocabulary(["a", "b"], []), new Map(pairs));
      const [both, one] = [bind([["a", BigInt(a)], ["b", BigInt(b)]]), bind([["a", BigInt(a)]])];
      return [formulas.map((f) => both.show(f)), formulas.map((f) => one.show(f)),
              conditions.map((c) => both.holds(c))];
    })"""
    found = view(EXAMPLE).evaluate(script, [formulas, conditions, cases])
    for (a, b), (numbers, partial, truths) in zip(cases, found, strict=True):
        expected = [eval(each, {"a": a, "b": b}) for each in formulas]
        assert [int(each) for each in numbers] == expected
        assert [eval(each, {"b": b}) for each in partial] == expected
        assert truths == [eval(each, {"a": a, "b": b}) for each in conditions]


def test_a_click_on_a_size_explains_it_as_the_command_does(view):
    page = view(EXAMPLE)
    label = page.locator("#drawing .label", has=page.locator("title:text-is('tokens')")).first
    label.locator(".size").nth(1).click()
    axis = anfer("explain", EXAMPLE, "tokens").stdout.split("axis 1:\n")[1].split("\n\n")[0]
    expected = re.findall(r"  (.*) comes from (?:input )?(\w+)", axis)
    sizes, places = texts(page, "#steps .formula"), texts(page, "#steps :is(.link, b)")
    assert list(zip(sizes, places, strict=True)) == expected
    assert ("height // 4", "patch") in expected


def test_layers_fold_and_open_and_are_found(view):
    page = view(stack(6, exported_name))
    assert boxes(page) == ["layers.{0..5}", "Softmax"]
    box(page, "layers.{0..5}").dblclick()
    assert boxes(page) == ["mix", "Add"]
    page.fill("#search", "LAYERS.4 neg")
    assert page.locator("#matches button").count() == 1
    page.click("#matches button")
    assert texts(page, "#path button")[-2:] == ["layers.4", "mix"]
    assert texts(page, "#drawing .selected text")[0] == "Neg"
    page.fill("#search", "w2")
    page.press("#search", "Enter")
    assert "/model/layers.2/mix/MatMul_0" in page.inner_text("#details")
    page.fill("#search", "absent")
    assert "Nothing" in page.inner_text("#matches")


def test_the_exporters_notes_give_scopes(view):
    model = stack(3, lambda layer, step: f"node_{step}_{layer}")
    for at, node in enumerate(model.graph.node[:-1]):
        scopes = ["", "encoder", f"encoder.layer.{at // 5}", node.op_type.lower()]
        helper.set_metadata_props(node, {"pkg.torch.onnx.name_scopes": repr(scopes)})
    assert texts(view(model), "#tree .name")[-1] == "layer.{0..2}"


@pytest.mark.parametrize("is_named", [True, False])
def test_nine_thousand_nodes_make_a_small_page_with_a_small_drawing(view, tmp_path, is_named):
    prefix = "/model/language_model/decoder/layers.{}/self_attention/query_projection/{}"
    name_of = prefix.format if is_named else lambda layer, step: f"n{layer}_{step}"
    steps = np.random.default_rng(0).choice(["Relu", "Neg", "Abs", "Tanh", "Erf"], 58)
    page = view(stack(150, name_of, steps))
    assert (tmp_path / "out.html").stat().st_size < 3_000_000
    assert "150 alike · 9,000 nodes" in texts(page, "#drawing text")
    page.fill("#search", name_of(149, "MatMul_0"))
    page.press("#search", "Enter")
    assert len(boxes(page)) == 60
    type_size(page, "batch", 2)
    assert total(page, "work") == f"{150 * 2 * 16}*tokens"


def test_nodes_without_names_or_repeats_are_cut_into_parts(view):
    steps = np.random.default_rng(0).choice(["Relu", "Neg", "Abs", "Tanh", "Erf", "Sin"], 700)
    page = view(stack(1, lambda _, step: step, steps))
    counts = [int(each.split()[0]) for each in texts(page, "#drawing .scope .soft")]
    assert sum(counts) == 703 and max(counts) <= 90 and len(counts) < 30


def test_colours_follow_the_chosen_cost(view):
    page = view(stack(1, lambda _, step: step))

    def hot():
        heats = [each.get_attribute("style") for each in page.locator(".box:not(.input)").all()]
        return [title for title, heat in zip(boxes(page), heats, strict=False) if " 0%" not in heat]

    assert hot() == ["MatMul"]
    page.select_option("#colour", "bytes")
    assert hot() == boxes(page)
    page.select_option("#colour", "")
    assert not hot()


def test_batch_and_range_facts_show_on_request(view):
    model = parse("g (float[n, 4] x) => (float[n, 4] y) { r = Relu(x) y = Softmax<axis = 0>(r) }")
    page = view(model, "--range", "x=-1:2")
    assert not texts(page, ".fact")
    page.select_option("#facts", "batch")
    assert "not proved independent" in page.inner_text("#verdict")
    assert sorted(texts(page, "#drawing .fact")) == ["rows may mix", *["rows on axis 0"] * 2]
    page.select_option("#facts", "ranges")
    assert {"[-1, 2]", "[0, 2]"} < set(texts(page, "#drawing .fact"))

    page = view(model, "--no-facts")
    page.select_option("#facts", "ranges")
    assert "left out" in page.inner_text("#verdict") and not texts(page, ".fact")


def test_names_that_are_markup_stay_text(view, tmp_path):
    attacks = [
        "</script><script>alert(1)</script>",
        '"><img src=x onerror=alert(2)>',
        "<!--<script>{{data}}\u2028&amp;`${alert(3)}`",
        "__proto__",
    ]
    size = "<b onclick=alert(4)>n)</b>"
    nodes, last = [], attacks[1]
    for at, name in enumerate(attacks):
        nodes.append(helper.make_node("Concat", [last, last], [f"{name} {at}"], name, axis=0))
        last = f"{name} {at}"
    nodes.append(helper.make_node(attacks[1], [last], [attacks[0]], "op", note=attacks[0]))
    path = save(model_of(nodes, {attacks[1]: [size]}, attacks[0]), tmp_path, "<i>é&.onnx")
    page = view(path, status=None)
    assert page.title() == "<i>é&.onnx"
    assert f"f32[{size}]" in labels(page)
    type_size(page, size, 3)
    assert "f32[48]" in labels(page)
    for name in [*attacks, "op"]:
        page.fill("#search", name)
        page.press("#search", "Enter")
        assert name in page.text_content("#details")
        page.locator("#details .size").first.click()
        assert f"{size} = 3 comes from the input {attacks[1]}" in page.text_content("#steps")
    assert page.locator("script").count() == 3
    assert not page.locator("img, i, [onclick], [onerror]").count()


def test_calls_are_scopes_with_the_shapes_of_each_call(view, tmp_path):
    (tmp_path / "calls.anf").write_text("""
        graph @twice(%v) { return Concat(%v, %v) {axis = 0} }
        graph @main(%x: f32[n]) {
          %first = @twice(%x)
          %second = @twice(%first)
          return %second
        }""")
    page = view(tmp_path / "calls.anf")
    assert boxes(page) == ["first", "second"]
    assert "2\N{NO-BREAK SPACE}Concat" in page.inner_text("#details")
    assert "Parameters" not in page.inner_text("nav")
    box(page, "second").dblclick()
    assert sorted(labels(page)) == ["f32[2*n]", "f32[4*n]"]
    page.locator("#drawing .size", has_text="4*n").click()
    assert texts(page, "#steps .formula") == ["4*n", "2*n", "n"]


@pytest.mark.parametrize("name", ["fib.anf", "count.anf", "repeat.anf", "attention.onnx"])
def test_every_scope_of_the_examples_opens(view, name):
    page = view(ROOT / "examples" / name, status=None)
    script = "[...app.tree.items()].map((i) => (app.reveal(i), i.isScope && app.show(i))).length"
    assert page.evaluate(script) > 1


def test_a_faulty_model_shows_where_it_fails(view):
    text = "g (float[2, 3] a, float[4, 5] b) => (float[?, ?] y) { y = MatMul(a, b) }"
    page = view(parse(text), status=1)
    assert texts(page, "#drawing .broken text")[0] == "MatMul"
    assert page.locator("#findings .broken").count() == 1


def layer(x, w):
    return np.maximum(x @ w, 0)


def network(x, w):
    return layer(layer(x, w), w).sum(axis=1)


def test_a_function_shows_inline_in_a_notebook(open_html, tmp_path):
    made = package.view(network, "f32[n, 8]", "f32[8, 8]")
    made.save(tmp_path / "saved.html")
    assert (tmp_path / "saved.html").read_text() == made.html
    frame = open_html(f"<h1>cell</h1>{made._repr_html_()}").frames[1]
    type_size(frame, "n", 5)
    assert "f32[5]" in labels(frame)
    assert total(frame, "work") == str(2 * 5 * 8 * 8)
    frame.select_option("#facts", "batch")
    assert frame.inner_text("#verdict") == "The rows of 'n' are independent."


def test_wrong_flags_are_refused_and_write_nothing(tmp_path):
    out = tmp_path / "out.html"
    assert "-o" in anfer("view", EXAMPLE, status=2).stderr
    assert "'batch'?" in anfer("view", EXAMPLE, "-o", out, "--batch=bacth", status=1).stderr
    assert "'image'?" in anfer("view", EXAMPLE, "-o", out, "--range=imag=0:1", status=1).stderr
    anfer("view", EXAMPLE, "-o", out, "--range=image=0:1", "--no-facts", status=2)
    assert not out.exists()
    copy = shutil.copy(EXAMPLE, tmp_path)
    assert "is the input" in anfer("view", copy, "-o", copy, status=1).stderr
