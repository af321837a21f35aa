"""Run a library in a process of its own, and judge the map that comes back."""

import json
import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.job import Job
from benchmarks.quality import Quality, measure_quality

Record = dict[str, Any]

ROOT = Path(__file__).parents[1]
TIME_LIMIT_SECONDS = 300
CPU_ONLY = {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}


class LibraryFailed(Exception):
    """A library gave no usable map. The message is the reason."""


def run_python(python: str, module: str, *arguments: str, device: str = "cpu") -> str:
    """Run a module in a fresh process, with no cache on disk, and return its output."""
    hidden = CPU_ONLY if device == "cpu" else {}
    with tempfile.TemporaryDirectory() as empty:
        uncached = {"JAX_ENABLE_COMPILATION_CACHE": "false", "TRITON_CACHE_DIR": empty}
        try:
            process = subprocess.run(
                [python, "-m", module, *arguments],
                cwd=ROOT,
                env={**os.environ, **uncached, **hidden},
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise LibraryFailed(f"stopped after {TIME_LIMIT_SECONDS} s") from None
    if process.returncode:
        raise LibraryFailed(reason(process.returncode, process.stderr))
    return process.stdout


def run_worker(
    library: str, job: Job, python: str, warm_seconds: float
) -> tuple[Record, np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job.save(folder / "job.npz")
        arguments = library, name, str(warm_seconds)
        run_python(python, "benchmarks.worker", *arguments, device=job.device)
        timing = json.loads((folder / "timing.json").read_text())
        return timing, np.load(folder / "weights.npy")


def reason(status: int, stderr: str) -> str:
    """The line of a traceback that names the error."""
    if status < 0:
        return f"killed by signal {-status}"
    errors = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", stderr, re.MULTILINE)
    lines = errors or stderr.strip().splitlines() or [f"exit status {status}"]
    return lines[-1]


def judge(job: Job, weights: np.ndarray) -> Quality:
    if weights.shape != job.start.shape:
        raise LibraryFailed(f"its map is {weights.shape}, not {job.start.shape}")
    if not np.isfinite(weights).all():
        raise LibraryFailed("its map holds NaN or infinity")
    # Digits that only a float64 library keeps would break ties that the others cannot.
    return measure_quality(job.data, weights.astype(np.float32))


def run(library: str, job: Job, python: str, warm_seconds: float) -> Record:
    """Time `library` on `job` under the interpreter `python`, or raise `LibraryFailed`."""
    timing, weights = run_worker(library, job, python, warm_seconds)
    return timing | {"quality": asdict(judge(job, weights))}


def over_rounds(rounds: list[Record]) -> Record:
    """The first round's record, with the median of the rounds' times."""
    each = {key: [run[key] for run in rounds] for key in ("seconds", "first_seconds")}
    medians = {key: statistics.median(times) for key, times in each.items()}
    calls = [seconds for run in rounds for seconds in run["warm_seconds"]]
    return rounds[0] | medians | {"rounds": each, "warm_seconds": calls}


def compare(peer: Record, ours: Record, our_quality: Quality, algorithm: str) -> Record:
    """Add to a peer's run how it stands against our run, and our map of the same rows."""
    scale = ours["rows"] / peer["rows"]
    seconds = peer["seconds"] * scale
    # The rows that it skipped are charged at the warm rate: it pays to start only once.
    first = peer["first_seconds"] + seconds - peer["seconds"]
    return peer | {
        "scale": scale,
        "seconds": seconds,
        "whole_first_seconds": first,
        "speedup": seconds / ours["seconds"],
        "first_speedup": first / ours["first_seconds"],
        "our_quality": asdict(our_quality),
        "equal_quality": our_quality.equals(Quality(**peer["quality"]), algorithm),
    }
