"""From the profile to the reader's line."""

import inspect
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax.scipy.linalg import expm
from jax.scipy.signal import convolve
from jax.scipy.special import betainc

from som.measure import H100, diagnose
from som.measure._capture import profiler
from som.measure._capture.hlo import Module
from som.measure._capture.matching import match
from som.measure._capture.profiler import Tally
from som.measure._capture.programs import Program
from som.measure._capture.traces import Kernel
from som.measure._diagnose import operations


def warm_report(fn, *args, calls=2):
    jax.block_until_ready(fn(*args))
    return diagnose(fn, [args] * calls)


def marked(function):
    """The function's line that ends in "# here", as a report writes it."""
    lines, first = inspect.getsourcelines(function)
    (offset,) = (n for n, line in enumerate(lines) if line.endswith("# here\n"))
    return f"{Path(__file__).name}:{first + offset} "


def kinds(report):
    return [f.kind for f in report.findings if f.kind != "not-on-gpu"]


def draw(key):
    key = jax.random.fold_in(key, 1)
    return jax.random.choice(key, 1_000_000, (5,), replace=False)  # here


@pytest.mark.parametrize("wrap", [jax.jit, lambda f: f])
def test_a_draw_without_replacement_is_a_sort(wrap):
    report = warm_report(wrap(draw), jax.random.key(0), calls=1)
    worst = report.operations[0]
    assert worst.name.startswith("sort")
    assert worst.line.startswith(marked(draw))
    assert "[1000000]" in worst.shapes
    assert worst.title in report.summary
    assert "jax.random.choice(key, 1_000_000" in " ".join(str(report).split())


def likelihood(a, x):
    scaled = a * x
    tail = betainc(a, 2.0, x)  # here
    return (tail + scaled).sum()


def test_a_special_function_is_named_and_is_no_fault():
    report = warm_report(jax.jit(likelihood), 1.5, jnp.linspace(0.01, 0.99, 50_000))
    worst = report.operations[0]
    assert worst.code == "betainc(a, 2.0, x)"
    assert "betainc" in worst.name
    assert worst.line.startswith(marked(likelihood))
    assert kinds(report) == []


def residuals(p, t):
    return p[0] * jnp.exp(-p[1] * t)  # here


def test_a_jacobian_taken_the_long_way_shows_its_line_and_intermediate():
    args = jnp.ones(2), jnp.linspace(0, 1, 2000)
    report = warm_report(jax.jit(jax.jacrev(residuals)), *args)
    assert kinds(report) == ["large-temporary"]
    assert "jacfwd" in report.findings[0].fix
    assert report.operations[0].line.startswith(marked(residuals))
    assert "[2000,2000]" in report.operations[0].shapes
    assert kinds(warm_report(jax.jit(jax.jacfwd(residuals)), *args)) == []


def looped(x):
    def step(y, _):
        y = y + 1
        return jnp.sort(y), None  # here

    return jax.lax.scan(step, x, length=3)[0].sum()


@pytest.mark.parametrize("how", ["grad", "ahead of time", "in short recordings"])
def test_a_line_is_found_inside_a_loop(monkeypatch, how):
    x = jnp.sin(jnp.arange(50_000.0))
    fn = jax.jit(jax.value_and_grad(looped) if how == "grad" else looped)
    if how == "ahead of time":
        fn = fn.lower(x).compile()
    elif how == "in short recordings":
        monkeypatch.setattr(profiler, "_DISPATCHES_A_RECORDING", 0.2)
    assert warm_report(fn, x, calls=4).operations[0].line.startswith(marked(looped))


def test_only_what_still_recurs_is_taken_to_go_on_while_the_profiler_rests(monkeypatch):
    kernels = [
        Kernel("f", "1", "sort", "sort", n / 20, (n + 1) / 20) for n in range(20)
    ]
    kernels += [Kernel("f", "1", "add", "add", n, n + 1) for n in range(1, 101)]
    monkeypatch.setattr(profiler, "read_kernels", lambda _: (kernels, False))
    monkeypatch.setattr(profiler, "_MOST_BYTES", -1e12)
    clock = [0]
    recording = profiler.Profiler(lambda: clock[0], lambda: 1)
    recording.expect(has_loop=False)
    clock[0] = 101
    recording.tick(is_compiling=False, is_busy=True)
    clock[0] = 1001
    recording.finish()
    sort, add = recording.tallies["f", "1"].values()
    assert (sort.seconds, add.seconds) == pytest.approx((1, 1000), rel=0.02)


def running_total(x):
    return jnp.cumsum(x + 1, axis=0)  # here


def test_what_xla_adds_is_charged_to_a_line_of_the_function():
    report = warm_report(jax.jit(running_total), jnp.ones((360, 2000)))
    assert all(op.line.startswith(marked(running_total)) for op in report.operations)
    assert report.operations


def test_namesakes_are_told_apart():
    small = jax.jit(lambda x: jnp.sort(x))
    large = jax.jit(lambda x: jnp.sort(x))  # here
    x, y = jnp.ones(10), jnp.sin(jnp.arange(200_000.0))
    report = warm_report(lambda: (small(x), large(y)))
    assert report.operations[0].line.startswith(marked(test_namesakes_are_told_apart))
    assert "[200000]" in report.operations[0].shapes


def test_a_sort_is_far_from_the_limit(monkeypatch):
    monkeypatch.setattr(operations, "_NOTICEABLE_SECONDS", 1e-6)
    report = warm_report(jax.jit(jnp.sort), jnp.sin(jnp.arange(200_000.0)))
    (sort,) = (op for op in report.operations if op.name.startswith("sort"))
    assert sort.limit.startswith("Far from the limit")


def test_an_fft_is_a_library_routine_with_nothing_to_mend(monkeypatch):
    monkeypatch.setattr(operations, "_NOTICEABLE_SECONDS", 1e-6)
    monkeypatch.setattr(operations, "_NEAR", 0)
    report = warm_report(jax.jit(jnp.fft.fft), jnp.exp(1j * jnp.arange(200_000.0)))
    assert report.operations[0].limit.startswith("A library routine")


@pytest.mark.parametrize(
    ("fn", "flops", "moved"),
    [
        (lambda x: x @ x, 2 * 300**3, 2 * 4 * 300**2),
        (lambda x: x + 1, 300**2, 2 * 4 * 300**2),
        (lambda x: x[7] + 1, 300, 2 * 4 * 300),
    ],
)
def test_a_kernels_work_is_counted(fn, flops, moved):
    text = jax.jit(fn).lower(jnp.ones((300, 300))).compile().as_text()
    work = operations._work(Module(text).entry[-1])
    assert flops <= work.flops <= 2 * flops
    assert moved <= work.bytes <= 1.6 * moved


# Written to match what XLA compiles for an H100.
GPU_PROGRAM = r"""HloModule jit_step, is_scheduled=true

FileNames
1 "/home/\303\251/model.py"

FunctionNames
1 "step"

FileLocations
1 {file_name_id=1 function_name_id=1 line=3 end_line=3 column=4 end_column=9}
2 {file_name_id=1 function_name_id=1 line=4 end_line=4 column=4 end_column=9}

StackFrames
1 {file_location_id=1 parent_frame_id=1}
2 {file_location_id=2 parent_frame_id=1}

%fused (p: f32[8,4]) -> f32[8,4] {
  %p = f32[8,4]{1,0} parameter(0)
  ROOT %tanh.1 = f32[8,4]{1,0} tanh(%p), metadata={op_name="jit(step)/tanh" stack_frame_id=2}
}

ENTRY %main (a: f32[8,16], b: f32[16,4]) -> f32[8,4] {
  %a = f32[8,16]{1,0} parameter(0)
  %b = f32[16,4]{1,0} parameter(1)
  %gemm.1 = (f32[8,4]{1,0}, s8[64]{0}) custom-call(%a, %b), metadata={stack_frame_id=1}, \
backend_config={"lhs_contracting_dimensions":["1"],"rhs_contracting_dimensions":["0"]}
  %product = f32[8,4]{1,0} get-tuple-element(%gemm.1), index=0
  ROOT %loop_tanh_fusion.2 = f32[8,4]{1,0} fusion(%product), kind=kLoop, calls=%fused
}
""".replace("\\\n", "")


def test_a_gpus_kernels_are_joined_to_their_lines():
    kernels = {
        ("gemm.1", "sm90_xmma_gemm"): Tally(1, 2, 2),
        ("command_buffer", "loop_tanh_fusion_2"): Tally(1, 1, 1),
    }
    program = Program("step", text=GPU_PROGRAM)
    product, tanh = match({("jit_step", "7"): kernels}, [program])
    assert product.step.instruction.flops == 2 * 8 * 16 * 4
    lines = [operations.origin(program, k.step).line for k in (product, tanh)]
    assert lines == [("/home/é/model.py", 3, "step"), ("/home/é/model.py", 4, "step")]


def scaled_product(matrix, vector):
    product = matrix @ vector  # here
    return jnp.log1p(jnp.abs(jnp.tanh(product)))


def test_a_product_that_xla_reshapes_keeps_its_line():
    report = warm_report(
        jax.jit(scaled_product), jnp.ones((50_000, 200)), jnp.ones(200)
    )
    assert report.operations[0].line.startswith(marked(scaled_product))


def test_a_loop_of_tiny_kernels_is_told_to_batch(monkeypatch):
    monkeypatch.setattr(operations, "_NOTICEABLE_SECONDS", 1e-6)
    monkeypatch.setattr(operations, "limits", lambda: H100)  # slow to launch

    def loop(x):
        return jax.lax.fori_loop(0, 20_000, lambda _, y: jnp.cos(y), x)

    report = warm_report(jax.jit(loop), jnp.ones(8))
    assert "set by launches: only batching" in report.operations[0].limit


def blurred(image, spread):
    smooth = convolve(image - image.mean(), spread, mode="same")  # here
    return jnp.sqrt(smooth**2 + 1)


def test_a_convolution_that_xla_rewrites_keeps_its_line():
    report = warm_report(jax.jit(blurred), jnp.ones((96, 96)), jnp.ones((31, 31)))
    assert report.operations[0].line.startswith(marked(blurred))


def gammas(key, shapes):
    first, second = jax.random.split(key)
    noise = jax.random.normal(second, shapes.shape)
    draws = jax.random.gamma(first, shapes)  # here
    return (draws * noise).mean()


def test_a_sampler_is_not_charged_to_an_earlier_split():
    jax.clear_caches()
    report = warm_report(jax.jit(gammas), jax.random.key(0), jnp.ones(40_000))
    assert report.operations[0].line.startswith(marked(gammas))
    assert "split" not in str(report)


def two_keys(key):
    return jax.random.split(key)


def drawn(key, shapes):
    return jax.random.gamma(key, shapes)  # here


def test_a_sampler_is_not_charged_to_a_split_in_another_function():
    jax.clear_caches()
    sample = jax.jit(lambda key, shapes: drawn(two_keys(key)[0], shapes))
    report = warm_report(sample, jax.random.key(0), jnp.ones(40_000))
    assert report.operations[0].line.startswith(marked(drawn))
    assert "split" not in str(report)


def prior(x):
    return betainc(2.0, 3.0, x)


def posterior(x):
    return betainc(2.0, 3.0, x)  # here


def scanned(start, rows):
    return jax.lax.scan(lambda sum, row: (sum + posterior(row), None), start, rows)[0]


@pytest.mark.parametrize(
    "model",
    [lambda x, rows: scanned(prior(x), rows), lambda x, rows: prior(scanned(x, rows))],
    ids=["second", "first"],
)
def test_each_call_of_a_special_function_has_its_own_line(model):
    rows = jnp.linspace(0.1, 0.9, 100_000).reshape(10, -1)
    report = warm_report(jax.jit(model), rows[0], rows)
    assert report.operations[0].line.startswith(marked(posterior))


def halves(x, depth=2):
    if not depth:
        return jnp.sort(-x)  # here
    return halves(x + 1, depth - 1) * 2


def test_a_recursive_function_is_charged_where_it_does_the_work():
    report = warm_report(jax.jit(halves), jnp.sin(jnp.arange(50_000.0)))
    assert report.operations[0].line.startswith(marked(halves))


def nested(x):
    def step(x, _):
        def step(y, _):
            return jnp.sort(-y), None  # here

        return jax.lax.scan(step, x + 1, length=2)[0], None

    return jax.lax.scan(step, x, length=2)[0].sum()


def test_a_function_inside_its_namesake_keeps_its_line():
    report = warm_report(jax.jit(nested), jnp.sin(jnp.arange(50_000.0)))
    assert report.operations[0].line.startswith(marked(nested))


def test_a_loop_of_unknown_length_is_not_held_against_the_limits():
    def halve(x):
        return jax.lax.while_loop(lambda x: x > 1, lambda x: x / 2, x)

    entry = Module(jax.jit(halve).lower(9.0).compile().as_text()).entry
    loop = next(each for each in entry if each.opcode in ("while", "call"))
    assert operations._against_the_limit([], loop) == ""


def test_the_work_that_made_the_arguments_is_not_counted():
    double, x = jax.jit(lambda x: 2 * x), jnp.sin(jnp.arange(300_000.0))
    double(x)
    for _ in range(3):  # still queued when `diagnose` starts
        x = jnp.sort(-x)
    assert "sort" not in str(diagnose(double, [(x,)] * 50))


def test_a_copy_that_takes_a_loops_time_leads_the_report():
    def pop(queue, n):
        tail = jax.lax.dynamic_slice(queue, (n + 1,), (16,))
        return jax.lax.dynamic_update_slice(queue, tail, (n,)), queue[n]

    drain = jax.jit(lambda queue: jax.lax.scan(pop, queue, 7 * jnp.arange(300)))
    report = warm_report(drain, jnp.arange(300_000.0))
    assert report.costs["copy-in-loop"] > report.totals["kernel"] / 2
    assert "copy" in report.operations[0].name


def test_a_cond_inside_jaxs_own_function_is_not_the_readers_fault():
    matrices = jnp.ones((32, 64, 64), "complex64") / 64
    assert kinds(warm_report(jax.jit(lambda m: jax.vmap(expm)(m)), matrices)) == []
