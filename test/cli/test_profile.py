"""anfer profile, against runs in ONNX Runtime."""

import itertools
import json
import shlex

import numpy as np
import onnx
import pytest
from differential.check import open_session
from onnx import numpy_helper
from support import EXAMPLE, parse, save
from support import anfer as command

import anfer

ENDS = ("min", "opt", "max")


def with_constants(text, **constants):
    model = parse(text)
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def decoder(mask="total", use="Concat<axis = 0>(placed, mask)"):
    """It has 20 positions, and a mask over the past and the new tokens."""
    model = with_constants(
        f"""g (float[1, past] cache, float[1, sequence] x, float[1, total] mask) => (float[] y) {{
            joined = Concat<axis = 1>(cache, x)
            length = Shape<start = 1>(joined)
            position = Slice(table, zero, length, one)
            placed = Concat<axis = 0>(joined, position)
            y = {use}
        }}""",
        table=np.ones((1, 20), np.float32),
        zero=[0],
        one=[1],
    )
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = mask
    return model


def runs(session, shapes, **values):
    feed = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    try:
        session.run(None, feed | values)
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return False
    return True


def read_shapes(spelled):
    """Read a list of shapes as trtexec does."""
    pairs = [item.rpartition(":")[::2] for item in spelled.split(",")]
    return {name.strip("'"): tuple(map(int, shape.split("x"))) for name, shape in pairs}


@pytest.mark.parametrize(("low", "high"), [(0, 13), (5, 21), (8, 8), (7, 8)])
def test_the_ends_are_the_least_and_the_greatest_sizes_that_run(low, high):
    session = open_session(EXAMPLE.read_bytes())
    ran = [h for h in range(low, high + 1) if runs(session, {"image": (1, 3, h, 8)})]
    profile = anfer.profile(EXAMPLE, {"batch": (1, 4), "height": (low, high), "width": 8})
    height = profile.sizes["height"]
    assert (height.min, height.max) == (ran[0], ran[-1]) and height.opt in ran
    assert profile.inputs["image"].max == (4, 3, ran[-1], 8)


@pytest.mark.parametrize(
    "model",
    [
        decoder(),
        decoder("past + sequence"),
        decoder("past + sequence", "Relu(placed)"),
        decoder(use="Add(placed, mask)"),
    ],
)
@pytest.mark.parametrize("first", ["past", "sequence"])
def test_coupled_sizes_follow_and_the_first_range_wins(model, first):
    ranges = {"past": (0, 15), "sequence": (1, 12)}
    ranges = {first: ranges[first], **ranges}
    session = open_session(model.SerializeToString())

    def shapes(past, sequence):
        return {"cache": (1, past), "x": (1, sequence), "mask": (1, past + sequence)}

    ran = [
        each for each in itertools.product(range(16), range(1, 13)) if runs(session, shapes(*each))
    ]
    ran.sort(key=lambda each: each if first == "past" else each[::-1])
    profile = anfer.profile(model, ranges)
    ends = [read_shapes(flag.partition("=")[2]) for flag in profile.trtexec]
    assert [ends[0], ends[2]] == [shapes(*ran[0]), shapes(*ran[-1])]
    assert ends[1] in [shapes(*each) for each in ran]
    for name in ends[0]:
        assert (np.diff([end[name] for end in ends], axis=0) >= 0).all()
    assert any("not 1" in note for note in profile.notes)


def test_thousands_of_sizes_follow_one():
    inputs = ", ".join(f"float[?] x{at}" for at in range(3000))
    nodes = " ".join(f"z{at} = Add(x0, x{at})" for at in range(3000))
    model = parse(f"g ({inputs}) => (float[] y) {{ {nodes}  y = Relu(x0) }}")
    profile = anfer.profile(model, {"x0_dim0": (5, 900)})
    assert {each.max for each in profile.inputs.values()} == {(900,)}


def test_both_spellings():
    flags = "--range", "batch=1:2:8,height=4:64", "--dim", "width=2*height"
    report = json.loads(command("profile", EXAMPLE, *flags, "--json").stdout)
    shapes = dict(zip(ENDS, ["image:1x3x4x8", "image:2x3x34x68", "image:8x3x64x128"], strict=True))
    assert report["trtexec"] == [f"--{end}Shapes={shapes[end]}" for end in ENDS]
    assert report["onnxruntime"] == {f"trt_profile_{end}_shapes": shapes[end] for end in ENDS}


def test_an_input_is_listed_if_the_file_leaves_it_dynamic():
    model = parse(
        "g (float[n] x, float[3] fixed) => (float[] y) { y = Concat<axis = 0>(x, fixed) }"
    )
    assert anfer.profile(model, dims={"n": 5}).trtexec[0] == "--minShapes=x:5"
    static = anfer.profile(parse("g (float[3] x) => (float[] y) { y = Relu(x) }"))
    assert static.trtexec is None and "no profile is needed" in static.notes[0]


def test_names_that_a_tool_or_a_shell_would_misread(tmp_path):
    model = parse("g (float[n] x) => (float[] y) { y = Relu(x) }")

    def shown(name):
        model.graph.input[0].name = model.graph.node[0].input[0] = name
        return command("profile", save(model, tmp_path), "--range", "n=2").stdout

    lines = shown("my $input:0").splitlines()
    assert shlex.split(lines[lines.index("trtexec") + 1]) == ["--minShapes='my $input:0':2"]
    assert not any("trt_profile" in line for line in lines)
    assert "Shapes" not in shown("a,b")
    assert not set("\x1b\x07") & set(shown("x\x1b[2J\x07"))


def test_each_end_takes_a_case_that_runs():
    model = with_constants(
        """g (float[n, t] x, int64 rate) => (float[] y) {
            chosen = Equal(rate, five)
            y = If(chosen) <
                then_branch = a () => (float[?, ?] p) { p = MatMul(x, wide) },
                else_branch = b () => (float[?, ?] q) { q = MatMul(x, narrow) }>
        }""",
        five=5,
        wide=np.ones((6, 2), np.float32),
        narrow=np.ones((3, 2), np.float32),
    )
    session = open_session(model.SerializeToString())
    widths = {
        rate: [t for t in range(1, 10) if runs(session, {"x": (1, t)}, rate=np.array(rate))]
        for rate in (4, 5)
    }
    either = anfer.profile(model, {"n": 1, "t": (1, 9)}).sizes["t"]
    assert [either.min, either.max] == widths[4] + widths[5]
    for rate, (width,) in widths.items():
        assert anfer.profile(model, {"n": 1}, dims={"rate": rate}).sizes["t"].max == width


@pytest.mark.parametrize(
    ("ranges", "status", "words"),
    [
        ("batch=1:8", 1, "no range is given for 'height', 'width'"),
        ("batch=1,heigth=4:8,width=4", 1, "did you mean 'height'"),
        ("batch=1,height=5,width=4", 1, "height % 2 == 0"),
        ("batch=1,height=8:4,width=4", 1, "must rise"),
        ("batch=-1:2,height=4,width=4", 1, "must rise"),
        ("batch=1,batch=2", 1, "two ranges"),
        ("batch", 2, "SIZE=LOW:HIGH"),
        ("batch=1:", 2, "SIZE=LOW:HIGH"),
        ("batch=1:2:3:4", 2, "SIZE=LOW:HIGH"),
        ("batch=1:99999999999999999999", 2, "SIZE=LOW:HIGH"),
    ],
)
def test_bad_ranges_are_refused(ranges, status, words):
    assert words in command("profile", EXAMPLE, "--range", ranges, status=status).stderr


def test_python_refuses_alike():
    with pytest.raises(anfer.Error, match="no range is given for 'past';"):
        anfer.profile(decoder(), {"sequence": (1, 4)})
    with pytest.raises(anfer.Error, match="known rank"):
        anfer.profile(parse("g (float[] x) => (float[] y) { y = Relu(x) }"))
    with pytest.raises(ValueError, match="low, high"):
        anfer.profile(onnx.load(EXAMPLE), {"batch": "1:8"})


def test_the_mask_of_grouped_attention_covers_the_past_and_the_sequence():
    model = parse("""g (float[b, s, 16] q, float[b, s, 8] k, float[b, 1, past, 8] p, int32[b] used,
            int64[total] mask) => (float[] y, float[] keys, float[] values) {
        count = Size(mask)  length = Cast<to = 6>(count)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>
            (q, k, k, p, p, used, length) }""")
    model.opset_import.add(domain="com.microsoft", version=1)
    profile = anfer.profile(model, {"b": 1, "s": (1, 4), "past": (0, 16)})
    assert profile.inputs["mask"].max == (4 + 16,)
