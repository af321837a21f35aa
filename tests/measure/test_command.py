import json
import os
import re
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from som.measure.__main__ import main

COMMAND = [sys.executable, "-m", "som.measure"]
# Each script starts JAX afresh, so it must not claim a card that the tests hold.
ENVIRONMENT = os.environ | {"JAX_PLATFORMS": "cpu"}


def measure(folder, *arguments):
    return subprocess.run(
        [*COMMAND, *arguments],
        cwd=folder,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=120,
    )


def run_script(folder, text, *arguments):
    (folder / "my script.py").write_text(text, "utf-8")
    run = measure(folder, "--json", "report.json", "my script.py", *arguments)
    report = json.loads((folder / "report.json").read_text("utf-8"))
    return run, [f for f in report["findings"] if f["kind"] != "not-on-gpu"]


def test_a_script_runs_as_itself_and_its_dearest_fault_comes_first(tmp_path):
    (tmp_path / "beside.py").write_text("NAME = 'é'", "utf-8")
    script = """\ufeffimport os, sys
os.environ["JAX_ENABLE_X64"] = "1"
import beside, jax, numpy as np
os.chdir("..")
total = jax.jit(lambda x: x.sum())
for n in range(1, 13):
    float(answer := total(np.ones(n)))
print(__name__, sys.argv, beside.NAME, answer.dtype)
sys.exit(3)
""".replace("\n", "\r\n")
    run, findings = run_script(tmp_path, script, "--json", "--", "-h")
    assert run.stdout == "__main__ ['my script.py', '--json', '--', '-h'] é float64\n"
    assert run.returncode == 3
    assert findings[0]["kind"] == "recompiling"
    assert "compiled 12 times" in findings[0]["evidence"]
    assert "my script.py:7" in findings[0]["evidence"]
    assert "after starting up, went on" in " ".join(run.stderr.split())
    assert "tracing and compiling" in run.stderr


def test_a_script_that_raises_gets_its_own_traceback_and_a_report(tmp_path):
    script = """from som.measure import timeit
import jax.numpy as jnp
x = jnp.ones(8)
for _ in range(10_000):
    x = jnp.sin(x)
raise KeyError("mine")
"""
    run, findings = run_script(tmp_path, script)
    assert run.returncode == 1
    assert run.stderr.count("KeyError: 'mine'") == 1
    assert "launcher" not in run.stderr
    assert findings[0]["kind"] == "uncompiled"
    assert "script.py:5" in findings[0]["evidence"]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_script_gets_its_report(tmp_path, number):
    script = f"""import jax, os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
jax.numpy.ones(3)
time.sleep(1)
os.kill(os.getpid(), {int(number)})
time.sleep(60)
"""
    run, findings = run_script(tmp_path, script)
    assert run.returncode == -number
    assert findings[0]["kind"] == "slow-python"
    assert "script.py:4" in findings[0]["evidence"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "wait"),
    [
        (signal.SIGINT, "print(queued(x))"),
        (signal.SIGTERM, "inline(x)"),  # a CPU runs a bare loop inside the dispatch
    ],
)
def test_a_script_stopped_in_a_long_kernel_is_shown_waiting(tmp_path, number, wait):
    script = f"""import os, signal, threading
import jax, jax.numpy as jnp
signal.signal(signal.SIGINT, signal.default_int_handler)
def loop(x):
    timer = threading.Timer(3, os.kill, (os.getpid(), {int(number)}))
    timer.start()
    return jax.lax.fori_loop(0, 10**5, lambda _, y: jnp.sin(y), x)
x, inline, queued = jnp.ones(100_000), jax.jit(loop), jax.jit(lambda x: loop(x * x + 1))
{wait}
"""
    (tmp_path / "long.py").write_text(script)
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "long.py"], text=True, **options) as process:
        try:  # after Ctrl-C, JAX itself waits for the kernel before it exits
            lines = takewhile(lambda line: "not-on-gpu" not in line, process.stderr)
            report = " ".join(" ".join(lines).split())
            assert number == signal.SIGINT or process.wait(60) == -number
        finally:
            process.kill()
    assert "slow-python" not in report
    # An older JAX runs each iteration as a kernel, so the profile has the line itself.
    assert re.search(r"\): (waiting, at long.py:9|sin, at long.py:7)", report)


@pytest.mark.slow
def test_a_script_keeps_its_own_modules_threads_and_profiler(tmp_path):
    (folder := tmp_path / "project").mkdir()
    for file in (
        folder / "som.py",
        folder / "statistics.py",
        tmp_path / "statistics.py",
    ):
        file.write_text("print('imported', __name__)")
    (folder / "main.py").write_text("""import som, sys, threading
import jax, jax.numpy as jnp
import statistics
jnp.ones(3)
with jax.profiler.trace("trace"):
    jnp.ones(3).block_until_ready()
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join()
print(sys.modules["som"] is som, sys.stdout.write_through)
""")
    command = [sys.executable, "-um", "som.measure", "project/main.py"]
    run = subprocess.run(
        command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert run.stdout == "imported som\nimported statistics\nTrue True\n", run.stderr
    assert "Another profiler ran" in run.stderr
    assert list(tmp_path.rglob("*.xplane.pb"))


@pytest.mark.slow
def test_jax_may_be_imported_in_another_thread(tmp_path):
    script = """import threading
def work():
    import jax.numpy as jnp
    print(jnp.ones(3).sum())
(thread := threading.Thread(target=work)).start()
thread.join()
"""
    run, _ = run_script(tmp_path, script)
    assert (run.returncode, run.stdout) == (0, "3.0\n")
    assert "Traceback" not in run.stderr


@pytest.mark.slow
def test_a_script_that_never_reaches_jax_gets_a_report(tmp_path):
    run, findings = run_script(tmp_path, "print(")
    assert (run.returncode, findings) == (1, [])
    assert "SyntaxError" in run.stderr
    assert "no JAX operation" in run.stderr


@pytest.mark.slow
def test_a_script_whose_backend_cannot_start_gets_a_report(tmp_path):
    script = "import jax; jax.config.update('jax_platforms', 'absent'); jax.devices()"
    run, findings = run_script(tmp_path, script)
    assert (run.returncode, findings) == (1, [])
    assert "som.doctor" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "there is no file absent.py"),
        (["--json", "no/folder.json", "a.py"], "cannot write the report"),
        (["--json", "b.py", "a.py"], "would overwrite b.py"),
        ([], "required"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(
    tmp_path, monkeypatch, capsys, arguments, message
):
    (tmp_path / "a.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["som.measure", *arguments])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports its memory")
def test_a_very_long_loop_is_examined_in_under_a_gigabyte():
    script = """
import jax, jax.numpy as jnp
from som.measure import diagnose, timeline
def step(_, x):
    return jnp.sin(x @ x) + x.sum()
loop = jax.jit(lambda x: jax.lax.fori_loop(0, 100_000, step, x))
x = jnp.ones((16, 16))
diagnose(loop, [(x,)])
recorded = timeline(loop, x)
assert recorded.counts["kernel"] < 1000 or "only the first" in recorded.notes[0]
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    kilobytes = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT)
    assert int(kilobytes) < 1e6
