"""A fault of the machine leaves the old output whole, and nothing else behind."""

import os
import resource
import signal
import subprocess

import hostile
import pytest
from support import ANFER, EXAMPLE, anfer, report, save

OLD = b"the old output"
WRITERS = ["infer", "simplify", "opt"]


@pytest.fixture
def output(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return save(OLD, folder)


def is_untouched(output):
    return list(output.parent.iterdir()) == [output] and output.read_bytes() == OLD


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk(output, command):
    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = anfer(command, EXAMPLE, "-o", output, status=1, preexec_fn=fill)
    assert "cannot write the file" in done.stderr
    assert is_untouched(output)


@pytest.mark.parametrize("command", WRITERS)
def test_a_process_that_is_killed_while_it_writes(output, command):
    def arm():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    anfer(command, EXAMPLE, "-o", output, status=-signal.SIGXFSZ, preexec_fn=arm)
    assert is_untouched(output)


@pytest.mark.parametrize("command", WRITERS)
def test_a_read_only_folder(output, command):
    # The superuser may write anywhere, until it gives that up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    output.parent.chmod(0o555)
    words = [*plain, ANFER, command, EXAMPLE, "-o", output]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, "Permission denied" in done.stderr) == (1, True)
    assert is_untouched(output)


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_comes_after_a_whole_file(output, handler):
    reader, writer = os.pipe()
    os.close(reader)
    done = anfer(
        *("infer", EXAMPLE, "--json", "-o", output),
        status=1 if handler == signal.SIG_IGN else -signal.SIGPIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handler),
        capture_output=False,
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert ("Broken pipe" in done.stderr) == (handler == signal.SIG_IGN)
    assert report(output)["values"] == report(EXAMPLE)["values"]


def test_an_interrupt(output):
    command = [ANFER, "infer", "-", "-o", output]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the command has started when this returns.
        process.stdin.write(hostile.chain(20_000))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert is_untouched(output)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_too_little_memory(output, tmp_path, threads):
    program = save(hostile.many_contexts(300).encode(), tmp_path, "calls.anf")
    statuses = set()
    for megabytes in (*range(24, 100, 6), 2000):
        output.write_bytes(OLD)
        cap = (megabytes << 20, megabytes << 20)
        done = anfer(
            *("infer", program, "-o", output, "-j", threads),
            status=None,
            preexec_fn=lambda cap=cap: resource.setrlimit(resource.RLIMIT_DATA, cap),
        )
        statuses.add(done.returncode)
        assert done.returncode == 0 or ("out of memory" in done.stderr and is_untouched(output))
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    "name", ["é ü 模型.onnx", "-x.onnx", "a\nb'\"$*.ONNX", os.fsdecode(b"\xff")]
)
def test_any_path_that_the_system_takes(tmp_path, name):
    path = save(EXAMPLE.read_bytes(), tmp_path, name)
    anfer("infer", path, "-o", path)
    assert report(path)["values"] == report(EXAMPLE)["values"]
