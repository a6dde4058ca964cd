"""Axis maps as domains, walks and custom operators see them."""

import onnx.parser
import pytest

import anfer

NORM = "my.Norm: (T[b,s,d], T[d]) -> T[b,s,d]"


def model(inputs, body):
    header = '<ir_version: 10, opset_import: ["" : 18, "my" : 1]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[] y) {{ {body} }}")


def custom_map(notation, signature=NORM, inputs="float[n, 5, 8] x, float[8] w"):
    custom = model(inputs, "y = my.Norm(x, w)")
    return anfer.walk(custom, signatures=signature, axis_maps={"my::Norm": notation})[0][
        "y"
    ].axis_map


class Maps(anfer.Domain[str]):
    """The fact of a value is the map that made it."""

    def top(self):
        return "top"

    def join(self, a, b):
        return a if a == b else "top"

    def of_constant(self, constant):
        return "constant"

    def transfer(self, op):
        return str(op.axis_map)


def test_a_node_shows_its_factors():
    product = model("float[n, 1, 8] x, float[8, 4] w", "y = MatMul(x, w)")
    found = anfer.walk(product)[0]["y"].axis_map
    assert str(found) == "abc,cd->abd +c"
    (rows, unit, inner), (same, columns) = found.operands
    assert inner == same
    assert found.results == ((rows, unit, columns),)
    assert found.factors[rows[0]] == anfer.Factor("n", "parallel", True, False)
    assert found.factors[inner[0]][:2] == (8, "reduced")
    assert not found.is_elementwise


def test_a_domain_sees_the_same_maps():
    body = """s = Constant<value_ints = [-1, 4]>() r = Reshape(x, s) p = Softmax(r)
              y = my.Norm(x, w) z = NonZero(x)"""
    report = anfer.analyze(
        model("float[n, 5, 8] x, float[8] w", body),
        domains=[Maps()],
        signatures=NORM,
        axis_maps={"my::Norm": "...d,d->...d ~d"},
    )
    assert [report.facts[0][name] for name in "rpyz"] == [
        "ab(cd),e->(abc)d ~e",
        "ab->ab ~b",
        "abc,c->abc ~c",
        "None",
    ]


def test_a_custom_operator_has_no_map_unless_stated():
    custom = model("float[n, 5, 8] x, float[8] w", "y = my.Norm(x, w)")
    assert anfer.walk(custom, signatures=NORM)[0]["y"].axis_map is None


def test_a_compound_axis_is_solved():
    found = custom_map(
        "bs(hd),h->bsd +h",
        "my.Norm: (T[b,s,e], T[h]) -> T[b,s,e // h]",
        "float[n, 5, 8] x, float[2] w",
    )
    assert str(found) == "ab(cd),c->abd +c"
    assert [found.factors[at].size for at in found.operands[0][2]] == [2, 4]


def test_a_letter_without_a_role_is_mixed_unless_both_sides_have_it():
    assert str(custom_map("bsd,e->bsf")) == "abc,d->abe ~cde"


@pytest.mark.parametrize(
    ("notation", "problem"),
    [
        ("bsd,d", "has no '->'"),
        ("bs(d,d->bsd", "cannot be read"),
        ("bsd,d->bsd +d", "reduces a factor"),
        ("bsd,d->bsd ~q", "none of its letters"),
        ("bd,d->bd", "rank 3"),
        ("bsd->bsd", "leaves out"),
        ("bsd,s->bsd", "sizes 5 and 8"),
    ],
)
def test_a_map_that_does_not_fit_is_refused(notation, problem):
    with pytest.raises(anfer.Error, match=problem) as caught:
        custom_map(notation)
    assert caught.value.code == "bad-axis-map"
