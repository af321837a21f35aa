"""Describe a run and its machine, and print its results."""

import json
import subprocess
import sys

import jax

from benchmarks.job import Job
from benchmarks.runs import Record
from som.measure import Machine, format_seconds, machine


def find_gpu() -> Machine | None:
    """The machine, if JAX has a GPU. A subprocess asks, to leave the card free."""
    probe = "import json, som.measure as m; print(json.dumps(vars(m.machine())))"
    answer = subprocess.check_output([sys.executable, "-c", probe], text=True)
    found = Machine(**json.loads(answer.splitlines()[-1]))
    return found if found.backend == "gpu" else None


def use_cpu() -> Machine:
    """Keep this process on the CPU, and describe it. Call it before any JAX work."""
    jax.config.update("jax_platforms", "cpu")
    return machine()


def describe_job(job: Job) -> Record:
    return {
        "rows": len(job.data),
        "features": job.features,
        "shape": job.shape,
        "epochs": job.epochs,
        "sigma": job.sigma,
    }


def print_job(name: str, job: Job) -> None:
    print(
        f"\n{name}: {len(job.data):,} × {job.features}, "
        f"a {job.shape[0]} × {job.shape[1]} map, epochs: {job.epochs}\n"
        f"  {'':20}{'warm':>9}{'first':>9}{'peak MB':>9}"
        f"{'quant.':>10}{'topo.':>7}{'÷ ours':>8}",
        flush=True,
    )


def print_run(library: str, run: Record) -> None:
    if "failed" in run:
        print(f"  {library:20}FAILED: {run['failed']}", flush=True)
        return
    quality = run["quality"]
    line = (
        f"  {library + ' ' + run['versions'][library]:20}"
        f"{format_seconds(run['seconds']):>9}{format_seconds(run['first_seconds']):>9}"
        f"{run['peak_bytes'] / 1e6:9.0f}"
        f"{quality['quantization_error']:10.4g}{quality['topographic_error']:7.3f}"
    )
    if "speedup" in run:
        ours = run["our_quality"]
        line += f"{run['speedup']:8.1f}  " + (
            "equal quality"
            if run["equal_quality"]
            else f"UNEQUAL quality (ours: {ours['quantization_error']:.4g}, "
            f"{ours['topographic_error']:.3f})"
        )
    if run.get("scale", 1) != 1:
        line += f"; ran {run['rows']:,} rows, warm time scaled"
    if "failed_round" in run:
        line += f"; a later round FAILED: {run['failed_round']}"
    print(line, flush=True)


def quality_note(result: Record) -> str:
    """What there is to say if no peer vouches for our map."""
    exact = result.get("exact_quality")
    if not exact and result.get("quality_confirmed", True):
        return ""
    note = "no peer that ran every row made a map of equal quality"
    if exact:
        ours = result["runs"]["som"]["quality"]["quantization_error"]
        note += (
            f". Our quantization error is {ours:.4g}, and that of the exact rule in "
            f"float64 is {exact['quantization_error']:.4g}"
        )
    return note + (
        ", so the targets count"
        if result["quality_confirmed"]
        else ": no target counts"
    )


def print_standing(result: Record) -> None:
    if "fastest_peer" in result:
        for label, prefix in ("warm", ""), ("first", "first_"):
            peer = result[f"fastest_{prefix}peer"]
            goals = "".join(
                f"; {name} {goal['speedup']}×: {verdict(goal['met'])}"
                for name in ("target", "aim")
                if (goal := result.get(prefix + name))
            )
            speedup = result["runs"][peer][prefix + "speedup"]
            print(f"  {label}: {speedup:.2f}× against {peer}{goals}")
        if note := quality_note(result):
            print(f"  {note}")
    if share := result.get("matmul_share"):
        print(f"  {share:.0%} of the matrix-product rate (nominal flops)")
    if larger := result.get("growth"):
        print(
            f"  ten times the rows take {larger['factor']:.1f} times as long "
            f"(limit {larger['limit']}: {verdict(larger['met'])}), and the fit adds "
            f"{(larger['peak_bytes'] - larger['bytes_before']) / 1e6:.0f} MB"
        )


def print_small_job(name: str, result: Record) -> None:
    if "peer" in result:
        figures = (
            f"{format_seconds(result['seconds'])} against {result['peer']}'s "
            f"{format_seconds(result['peer_seconds'])}; at most {result['most_ratio']}×"
        )
    else:
        figures = (
            f"{result['added_bytes'] / 1e6:.1f} MB added; "
            f"under {result['most_bytes'] / 1e6:.0f}"
        )
    print(f"  {name}: {figures}: {verdict(result['met'])}", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
