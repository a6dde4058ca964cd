"""Each rewrite gives ONNX Runtime's outputs at several sizes, and leaves the stated operators."""

import itertools

import numpy as np
import onnx
import pytest
from support import parse, run_in_onnxruntime

import anfer

TOP = 2**63 - 1


def operators(graph):
    return " ".join(node.op_type for node in graph.node if node.op_type != "Constant")


def feeds(model, sizes):
    random = np.random.default_rng(0)
    defaults = {tensor.name for tensor in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in defaults]
    dims = [dim for each in inputs for dim in each.type.tensor_type.shape.dim]
    names = sorted({dim.dim_param for dim in dims if dim.dim_param})
    for numbers in itertools.product(sizes, repeat=len(names)):
        bound = dict(zip(names, numbers, strict=True))
        feed = {}
        for each in inputs:
            tensor = each.type.tensor_type
            shape = [bound.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            data = random.uniform(-3, 3, shape)
            feed[each.name] = np.array(data > 0 if dtype.kind == "b" else data, dtype)
        yield feed


def simplified(model, sizes=(0, 1, 2, 5), **options):
    """The simplified model, once it is seen to agree wherever the original runs."""
    result = anfer.simplify(model, **options)
    onnx.checker.check_model(result, full_check=True)
    compared = 0
    for feed in feeds(model, sizes):
        try:
            expected = run_in_onnxruntime(model, feed)
        except Exception:  # ONNX Runtime's errors share no narrower base class.
            continue
        outputs = run_in_onnxruntime(result, feed)
        assert list(outputs) == list(expected)
        for name, value in outputs.items():
            np.testing.assert_allclose(value, expected[name], rtol=1e-4, atol=1e-5, strict=True)
        compared += 1
    assert compared > 0
    assert anfer.simplify(result, **options) == result
    return result


CASES = {
    "computed target becomes constant": (
        """(float[B, S, 6] x) => (float[?, ?, ?, ?] y) <int64[2] heads = {2, 3}> {
            front = Shape<end = 2>(x)  target = Concat<axis = 0>(front, heads)
            y = Reshape(x, target) }""",
        "Reshape",
    ),
    "no -1 beside a size that may be 0": (
        """(float[B, S, T] x) => (float[?, ?, ?] y) <int64[1] one = {1}> {
            b = Shape<end = 1>(x)  s = Shape<start = 1, end = 2>(x)  t = Shape<start = 2>(x)
            area = Mul(s, t)  target = Concat<axis = 0>(b, area, one)
            y = Reshape<allowzero = 1>(x, target) }""",
        "Shape Shape Shape Mul Concat Reshape",
    ),
    "zero states of a recurrent operator go, and others stay": (
        """(float[3, 2, 1] x) => (float[?, ?, ?, ?] y) <float[1, 4, 1] w = {1, 2, 3, 4},
            int64[1] one = {1}, int64[1] two = {2}> {
            b = Shape<start = 1, end = 2>(x)  both = Concat<axis = 0>(two, b, one)
            zeros = ConstantOfShape(both)  h = Slice(zeros, one, two)  c = Slice(x, one, two)
            y = LSTM<hidden_size = 1>(x, w, w, "", "", h, c) }""",
        "Slice LSTM",
    ),
    "stretching to the other operand is left to broadcasting": (
        """(float[A, B] x, float[C] z) => (float[?, ?] y) {
            s = Shape(x)  wide = Expand(z, s)  y = Sub(x, wide) }""",
        "Sub",
    ),
    "stretching to a part of the other operand's shape stays": (
        """(float[A, 1] x, float[1] z) => (float[?, ?] y) {
            s = Shape<end = 1>(x)  wide = Expand(z, s)  y = Sub(x, wide) }""",
        "Shape Expand Sub",
    ),
    "one size is computed once": (
        """(float[N, 3] x) => (int64[?] a, int64[?] b) <int64 zero = {0}, int64 one = {1}> {
            r = Relu(x)  s = Shape(x)  t = Shape(r)  n = Gather(s, zero)  m = Gather(t, zero)
            a = Range(zero, n, one)  b = Range(one, m, one) }""",
        "Shape Squeeze Range Range",
    ),
    "idle operators go": (
        f"""(float[N, 3] x) => (float[?, ?] y)
        <int64[1] zero = {{0}}, int64[1] top = {{{TOP}}}, int64[4] pads = {{0, 0, 0, 0}},
         int64[2] once = {{1, 1}}, float[0, 3] empty = {{}}> {{
            s = Shape(x)  a = Expand(x, s)  b = Slice(a, zero, top, zero)  c = Pad(b, pads)
            d = Tile(c, once)  e = Cast<to = 1>(d)  f = Concat<axis = 0>(empty, e)
            g = Dropout(f)  y = Neg(g) }}""",
        "Neg",
    ),
    "a slice that only might be idle stays": (
        """(float[N] x) => (float[?] y) <int64[1] zero = {0}, int64[1] four = {4}> {
            y = Slice(x, zero, four) }""",
        "Slice",
    ),
    "a reversing slice stays": (
        f"""(float[N] x) => (float[?] y)
        <int64[1] last = {{-1}}, int64[1] bottom = {{{-TOP}}}, int64[1] zero = {{0}}> {{
            y = Slice(x, last, bottom, zero, last) }}""",
        "Slice",
    ),
    "chains merge": (
        """(float[N, 3, 4] x) => (float[?, ?, ?] y, float[?, ?, ?, ?, ?] z, float[?, ?, ?] w)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
            a = Transpose<perm = [1, 0, 2]>(x)  y = Transpose<perm = [2, 0, 1]>(a)
            b = Unsqueeze(x, zero)  z = Unsqueeze(b, two)
            c = Slice(x, zero, two, one)  w = Slice(c, one, two, two) }""",
        "Transpose Reshape Slice",
    ),
    "only lossless casts merge": (
        """(float[N] x, int8[N] i) => (float[?] same, float[?] cut, int32[?] unsigned) {
            wide = Cast<to = 11>(x)  back = Cast<to = 1>(wide)  same = Neg(back)
            whole = Cast<to = 6>(x)  cut = Cast<to = 1>(whole)
            bytes = Cast<to = 2>(i)  unsigned = Cast<to = 6>(bytes) }""",
        "Neg Cast Cast Cast Cast",
    ),
    "broadcasting does the stretching": (
        """(float[N, 3] x, float[3] row) => (float[?, ?] y) {
            s = Shape(x)  wide = Expand(row, s)  y = Add(x, wide) }""",
        "Add",
    ),
    "an Expand that decides the shape stays": (
        """(float[N, 3] x, float[3] row) => (float[?, ?] y) {
            s = Shape(x)  wide = Expand(row, s)  y = Add(row, wide) }""",
        "Shape Expand Add",
    ),
    "a decided If brings its constants": (
        """(float[N] x) => (float[?] y) <int64 zero = {0}> {
            n = Size(x)  never = Less(n, zero)  k = Neg(x)
            y = If(never) <then_branch = a () => (float[?] t) { t = Abs(x) },
                           else_branch = b () => (float[?] e) <float c = {2}> {
                               e = Mul(k, c) }> }""",
        "Neg Mul",
    ),
    "batch norm and zero padding fold into a convolution": (
        """(float[1, 2, W] x) => (float[?, ?, ?] y)
        <int64[6] pads = {0, 0, 2, 0, 0, 1}, float[2, 2, 2] w = {1, 2, 3, 4, 5, 6, 7, 8},
         float[2] a = {2, 3}, float[2] b = {1, -1}, float[2] m = {0.5, 1}, float[2] v = {4, 9},
         float[2, 1] more = {7, 8}> {
            p = Pad(x, pads)  c = Conv(p, w)  n = BatchNormalization(c, a, b, m, v)
            y = Add(n, more) }""",
        "Conv",
    ),
    "cropping does not fold into a convolution, nor zeros into MaxPool": (
        """(float[1, 1, W] x) => (float[?, ?, ?] y, float[?, ?, ?] z)
        <int64[6] crop = {0, 0, -1, 0, 0, 0}, int64[6] pads = {0, 0, 1, 0, 0, 1},
         float[1, 1, 2] w = {1, 2}> {
            p = Pad(x, crop)  y = Conv(p, w)  q = Pad(x, pads)
            z = MaxPool<kernel_shape = [2]>(q) }""",
        "Pad Conv Pad MaxPool",
    ),
    "a product with a bias is Gemm": (
        """(float[N, 2] x) => (float[?, ?] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
            t = Transpose(w)  p = MatMul(x, t)  y = Add(b, p) }""",
        "Gemm",
    ),
    "factors move into the matrices before and after them": (
        """(float[N, 2] x) => (float[?, ?] y, float[?, ?] z)
        <float[2, 2] w = {1, 2, 3, 4}, float[2, 2] v = {4, 3, 2, 1}, float[2] rows = {5, 6},
         float four = {4}> {
            a = MatMul(x, w)  t = Transpose(a)  y = Div(t, four)
            m = Mul(rows, x)  z = MatMul(m, v) }""",
        "MatMul Transpose MatMul",
    ),
    "axes are not merged just to be transposed": (
        """(float[N, 2, 3, 4] x) => (float[?, ?, ?, ?] y)
        <int64[3] merged = {-1, 3, 4}, int64[4] split = {-1, 2, 4, 3}> {
            a = Reshape(x, merged)  t = Transpose<perm = [0, 2, 1]>(a)  y = Reshape(t, split) }""",
        "Transpose",
    ),
    "layer norm and Gelu fuse": (
        """(float[N, 3] x) => (float[?, ?] y)
        <int64[1] last = {-1}, float two = {2}, float eps = {0.00001}, float[3] w = {1, 2, 3},
         float[3] b = {4, 5, 6}, float root = {1.4142135}, float one = {1}, float half = {0.5}> {
            m = ReduceMean(x, last)  d = Sub(x, m)  q = Pow(d, two)  v = ReduceMean(q, last)
            e = Add(v, eps)  s = Sqrt(e)  n = Div(d, s)  k = Mul(w, n)  h = Add(k, b)
            u = Div(h, root)  r = Erf(u)  g = Add(r, one)  p = Mul(h, g)  y = Mul(p, half) }""",
        "LayerNormalization Gelu",
    ),
    "outputs keep their names": (
        """(float[N] x) => (float[?] a, float[?] b, float[?] c, int64 rank) {
            a = Identity(x)  b = Neg(x)  c = Neg(x)  s = Shape(x)  rank = Size(s) }""",
        "Neg Identity Identity",
    ),
    "defaults, quantized weights and large tiles are not folded": (
        """(float[2] given) => (float[2] a, float[2] b, float[?] c)
        <float[2] given = {1, 2}, int8[2] q = {1, 2}, float scale = {0.5},
         float[2] small = {1, 2}, int64[1] often = {100000}> {
            a = Neg(given)  b = DequantizeLinear(q, scale)  c = Tile(small, often) }""",
        "Neg DequantizeLinear Tile",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name):
    text, left = CASES[name]
    assert operators(simplified(parse("g " + text, opset=21)).graph) == left


def test_nothing_is_fused_or_sliced_beyond_the_models_opset():
    model = parse(
        """g (float[N, 3, M] x) => (float[?, ?] y) <int64 zero = {0}, int64 two = {2}> {
            r = Relu(x)  s = Shape(r)  n = Gather(s, zero)  m = Gather(s, two)
            a = Unsqueeze<axes = [0]>(n)  b = Unsqueeze<axes = [0]>(m)
            both = Concat<axis = 0>(b, a)  y = ConstantOfShape(both) }""",
        opset=11,
    )
    result = simplified(model)
    assert operators(result.graph) == "Shape Gather Gather Concat ConstantOfShape"
    assert result.opset_import[0].version == 11


def test_random_operators_are_neither_folded_nor_merged():
    model = parse("""g () => (float[2] y) <float[2] c = {1, 2}> {
        a = RandomUniformLike(c)  b = RandomUniformLike(c)  y = Sub(a, b) }""")
    assert operators(anfer.simplify(model).graph) == "RandomUniformLike RandomUniformLike Sub"


def test_loop_bodies_and_functions_are_rewritten():
    model = parse("""
        g (float[N, 2] x) => (float[?, ?] y, float[?, ?] z) <int64 trips = {3}, bool go = {1}> {
            y = Loop(trips, go, x) <body = b (int64 i, bool c, float[?, ?] v)
                                               => (bool d, float[?, ?] w) {
                d = Identity(c)  u = Identity(v)  w = my.Twice<along = 0>(u) }>
            z = my.Twice<along = 1>(x) }
        <domain: "my", opset_import: ["" : 19]>
        Twice <along> (a) => (b) { same = Cast<to = 1>(a)  b = Concat<axis: int = @along>(same, a) }
        <domain: "my", opset_import: ["" : 19]>
        Unused (a) => (b) { b = Neg(a) }""")
    result = simplified(model)
    assert [operators(function) for function in result.functions] == ["Concat", "Concat"]
    inlined = simplified(model, inline_functions=True)
    assert not inlined.functions
    assert operators(inlined.graph) == "Loop Concat"


def test_functions_of_one_name_keep_their_domains():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 19, "left" : 1, "right" : 1]>
        g (float[N] x) => (float[?] y) { a = left.F(x)  y = right.F(a) }
        <domain: "left", opset_import: ["" : 19]> F (a) => (b) { b = Neg(a) }
        <domain: "right", opset_import: ["" : 19]> F (a) => (b) { b = Abs(a) }""")
    bodies = {function.domain: operators(function) for function in simplified(model).functions}
    assert bodies == {"left": "Neg", "right": "Abs"}


def test_a_skipped_pass_does_not_run():
    model = parse("g (float[N] x) => (float[?] y) { a = Cast<to = 1>(x)  y = Neg(a) }")
    assert operators(simplified(model, skip=["idle"]).graph) == "Cast Neg"
    assert operators(simplified(model, skip=["drop-cast"]).graph) == "Cast Neg"
    assert operators(simplified(model, skip=["drop-identity"]).graph) == "Neg"
    # The VM's passes do not run here.
    for name in ("nothing", "inline", "read-tuple-item"):
        with pytest.raises(anfer.Error, match=f"no pass or rule '{name}'.* drop-cast,"):
            anfer.simplify(model, skip=[name])
