import jax
import numpy as np
import pytest

from benchmarks import results, runs
from benchmarks.workloads import Workload, uniform


@pytest.fixture(scope="session")
def tiny():
    return Workload("tiny", "uniform", uniform(240, 3), (4, 7), 3, {"target": 1e-9})


@pytest.fixture(scope="session")
def job(tiny):
    return tiny.job({})


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """An empty folder in place of the stored results."""
    folder = tmp_path / "stored"
    folder.mkdir()
    monkeypatch.setattr(results, "STORED", folder)
    monkeypatch.setattr(results, "PROGRESS", tmp_path / "progress")
    # Or the tests that follow would lose their GPU.
    monkeypatch.setattr(jax.config, "update", lambda name, value: None)
    return folder


@pytest.fixture
def workers(monkeypatch):
    """Replaces the worker by one that trains nothing. Lists each (library, job)."""
    started = []

    def run_worker(library, job, python, warm_seconds):
        started.append((library, job))
        seconds = 1.0 if library == "som" else 1.9
        return {
            "versions": {library: "0"},
            "rows": len(job.data),
            "seconds": seconds,
            "first_seconds": seconds,
            "warm_seconds": [seconds],
            "bytes_before": 0,
            "peak_bytes": 1,
        }, np.copy(job.start)

    monkeypatch.setattr(runs, "run_worker", run_worker)
    monkeypatch.setattr("benchmarks.peer_race.run_worker", run_worker)
    return started
