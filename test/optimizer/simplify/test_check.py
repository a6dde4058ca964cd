"""simplify --check: its samples, what runs them, and that it sees a wrong model."""

import subprocess
import sys
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import anfer as command
from support import parse, save

import anfer
from anfer import _checking


def model(text, **constants):
    made = parse(text)
    made.opset_import.extend([helper.make_opsetid(name, 1) for name in DOMAINS if name in text])
    for name, value in constants.items():
        made.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return made


DOMAINS = ("com.microsoft", "ai.onnx.ml")
TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)
LOOKUP = model(
    "g (int64[n] ids, float[n, 4] x) => (float[] y) { e = Gather(table, ids)  y = Add(e, x) }",
    table=TABLE,
)
# The VM has no kernel for Det.
DETERMINANT = model(
    "g (float[n, 3, 3] x) => (float[] y) { a = Identity(x)  d = Det(a)  y = Neg(d) }"
)


def check(folder, source, *flags, status=0):
    done = command("simplify", save(source, folder), "--check", *flags, status=status)
    return done.stdout + done.stderr


def check_in_python(source, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return anfer.simplify(source, check=True, **options)


@pytest.mark.parametrize(
    "index",
    [
        "i = Sub(ids, far)",
        "i = Add(far, ids)",
        "j = Sub(far, ids)  i = Identity(j)",
        "j = Cast<to = 6>(ids)  k = Cast<to = 7>(j)  l = Add(k, far)  i = Transpose(l)",
        "j = Mul(ids, two)  i = Sub(j, far)",
    ],
)
def test_indices_fit(tmp_path, index):
    text = f"g (int64[n, s] ids) => (float[] y) {{ {index}  y = Gather(table, i) }}"
    assert "agree on 2" in check(tmp_path, model(text, far=1000, two=2, table=TABLE))


def test_sizes_meet_the_requirements(tmp_path):
    source = model(
        """g (float[n, t] x, float[n, u] z, float[n, v] mask) => (float[] y) {
            frames = Reshape(x, by)
            joined = Concat<axis = 1>(x, z)
            y = Concat<axis = 0>(joined, mask)
        }""",
        by=[0, -1, 1009],
    )
    assert "agree on 2" in check(tmp_path, source)


def test_each_case_is_run(tmp_path):
    source = model(
        """g (float[n, t] x, int64 rate) => (float[] y) {
            chosen = Equal(rate, high)
            y = If(chosen) <
                then_branch = a () => (float[?, ?] p) { p = MatMul(x, wide) },
                else_branch = b () => (float[?, ?] q) { q = MatMul(x, table) }>
        }""",
        high=16000,
        wide=np.ones((512, 2), np.float32),
        table=TABLE,
    )
    assert check(tmp_path, source).endswith("agree on 4 samples\n")


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_a_sample_from_a_file(tmp_path, write):
    def sample(status, **arrays):
        write(tmp_path / "in.npz", **arrays)
        return check(tmp_path, LOOKUP, "--sample", tmp_path / "in.npz", status=status)

    x = np.ones((5, 4), np.float32)
    assert "agree on 1 sample\n" in sample(0, ids=np.zeros(5, np.int64), x=x)
    assert "agree on 1 sample\n" in sample(0, x=x)
    assert "cannot-check" in sample(1, ids=np.full(5, 3), x=x)
    assert "did you mean 'ids'" in sample(1, idz=np.zeros(5, np.int64))
    assert "is float64[5, 4]" in sample(1, x=x.astype(float))


def test_a_damaged_sample_is_refused(tmp_path):
    path = tmp_path / "in.npz"
    np.savez_compressed(path, x=np.random.default_rng(0).random((50, 4), np.float32))
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:200] + bytes(50) + whole[250:]):
        path.write_bytes(damaged)
        assert "bad-array" in check(tmp_path, LOOKUP, "--sample", path, status=1)


def test_samples_from_python(tmp_path):
    np.savez(tmp_path / "in.npz", ids=np.int64([2, 0]))
    check_in_python(LOOKUP, samples=[tmp_path / "in.npz", {"ids": np.int64([1])}])
    with pytest.raises(anfer.Error, match="given sample"):
        anfer.simplify(LOOKUP, samples={"ids": np.int64([7])})


def test_the_command_says_what_it_could_not_run(tmp_path):
    lines = check(tmp_path, DETERMINANT).splitlines()
    assert any(line.startswith("not checked") and "Det" in line for line in lines)


def test_the_packaged_command_uses_onnxruntime(tmp_path):
    words = [sys.executable, "-m", "anfer", "simplify", save(DETERMINANT, tmp_path), "--check"]
    shown = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert shown.endswith("outputs agree on 2 samples, in ONNX Runtime\n")


@pytest.mark.parametrize(
    "source",
    [
        DETERMINANT,
        model("g (string[n] s) => (string[] y) { y = StringNormalizer(s) }"),
        model("g (seq(float[2, 2]) s) => (float[] y) { x = SequenceAt(s, i)  y = Det(x) }", i=1),
        model(
            """g (float[n, 2] x) => (seq(map(int64, float)) y) {
                y = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 4]>(x) }"""
        ),
        model(
            """g (float[n, 3, 3] x) => (float[] y) {
                a = Identity(x)  r = RandomNormalLike(a)  y = Det(r) }"""
        ),
        model(
            """g (float[1, s, 16] q, float[1, s, 16] k, float[1, 2, past, 8] cache,
                  int32[1] lengths, int32 total) => (float[] y) {
                y, k2, v2 = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(
                    q, k, k, cache, cache, lengths, total) }"""
        ),
        model("g (float[n] x) => (float[] y) { a = Identity(x)  y = RandomUniformLike(a) }"),
    ],
)
def test_python_checks_all_of_what_the_runtime_runs(source):
    check_in_python(source)


def test_the_runtime_gets_a_cut_a_fixed_input_and_external_data(tmp_path):
    source = model(
        """g (float[n, 40, 40] x, float k) => (float[] y) {
            a = Mul(x, k)  b = MatMul(a, w)  y = Det(b) }""",
        w=np.eye(40, dtype=np.float32),
    )
    onnx.save(source, tmp_path / "in.onnx", save_as_external_data=True)
    for options in ({}, {"from_values": ["a"]}, {"values": {"k": np.float32(0.5)}}):
        check_in_python(tmp_path / "in.onnx", **options)


def test_without_onnxruntime_python_warns(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.warns(anfer.InferenceWarning) as caught:
        anfer.simplify(DETERMINANT, check=True)
    assert "Det" in str(caught[0].message) and "onnxruntime" in str(caught[1].message)


def test_a_wrong_model_is_seen_in_the_runtime(monkeypatch):
    class Tampered(_checking.Session):
        def __init__(self, encoded, folder):
            is_simplified = b"Identity" not in encoded
            super().__init__(encoded.replace(b"Neg", b"Exp") if is_simplified else encoded, folder)

    monkeypatch.setattr(_checking, "Session", Tampered)
    with pytest.raises(anfer.Error, match="outputs differ: in 'y'"):
        anfer.simplify(DETERMINANT, check=True)


def test_an_operator_that_nothing_knows_cannot_be_checked(tmp_path):
    source = model("g (float[n] x) => (float[n] y) { a = my.Op(x)  y = Identity(a) }")
    assert "cannot-check" in check(tmp_path, source, status=1)
    assert "not checked" in check(tmp_path, source, "--op", "my.Op: (T[n]) -> T[n]")
