"""A small job compiles nothing, and what has compiled once does not compile again."""

import re
import time
from dataclasses import replace

import jax
import joblib
import numpy as np
import pytest

from som._engine import cpu
from som._tuning import CPU
from som.measure import count_compiles
from som.winners import find_winners
from tests.som.cases import assert_same_map, cloud, each_algorithm, make_som
from tests.som.engines import STREAMED, fit_on, matches_on


def compiles_on_cpu(model, data, weight=None, **changes):
    with count_compiles() as compiles:
        weights, _, _ = fit_on("cpu", model, data, weight, **changes)
        matches_on("cpu", data, weights, **changes)
    return compiles.names


@each_algorithm
@pytest.mark.parametrize("cosine", [False, True])
def test_a_small_job_compiles_nothing(algorithm, cosine):
    model = make_som((3, 19), algorithm=algorithm, cosine=cosine)
    with count_compiles() as compiles:
        model.fit(data := cloud(342)).partial_fit(data).umatrix()
        for read in model.transform, model.score_samples, model.topographic_error:
            read(data)
    assert compiles.names == []


def test_a_new_shape_compiles_only_the_first_time():
    # No other test has this shape. Training and `predict` share one search, and
    # runners-up have another.
    assert len(compiles_on_cpu(make_som((3, 29)), cloud(3000))) == 2
    assert compiles_on_cpu(make_som((29, 3), hexagonal=True), cloud(seed=1)) == []


def test_threads_that_start_together_share_one_compiled_search(monkeypatch):
    def slow_jit(*arguments, jit=jax.jit, **options):
        time.sleep(0.1)  # which lets every other thread catch up
        return jit(*arguments, **options)

    cpu._compiled_with.cache_clear()
    monkeypatch.setattr(jax, "jit", slow_jit)
    assert len(compiles_on_cpu(make_som((3, 31)), cloud(3000))) == 2


@each_algorithm
@pytest.mark.parametrize(
    ("parameters", "data"),
    [
        ({"epochs": 7, "sigma": (3, 0.4), "learning_rate": (0.2, 0.1)}, cloud()),
        ({"init": "sample", "random_state": 5}, cloud()),
        ({}, cloud(1)),
        ({}, cloud(5000)),
        ({}, cloud().astype(np.float32)),
        ({}, cloud() * 1e9 + 1e12),
    ],
    ids=["schedules", "start", "one-row", "more-rows", "float32", "scale"],
)
def test_new_settings_and_new_data_compile_nothing(algorithm, parameters, data):
    compiles_on_cpu(make_som(algorithm=algorithm), cloud())
    assert compiles_on_cpu(make_som(algorithm=algorithm, **parameters), data) == []


def test_sample_weights_compile_nothing():
    compiles_on_cpu(make_som(), cloud())
    assert compiles_on_cpu(make_som(), cloud(), np.arange(300)) == []


def test_streaming_compiles_once_whatever_the_row_count():
    compiles_on_cpu(make_som(epochs=2), cloud(500), **STREAMED)
    for rows in (123, 701):
        assert compiles_on_cpu(make_som(epochs=2), cloud(rows), **STREAMED) == []


def is_shared_among_threads(features, bars, tuning):
    with jax.default_device(jax.devices("cpu")[0]):
        data, units = np.ones((2, 2048, features), np.float32)
        barred = np.ones(2048, np.int32) if bars else None
        program = find_winners.lower(data, 5, units, barred, tuning=tuning).compile()
    return bool(re.search(r'= c64.*outer_dimension_partitions":\["', program.as_text()))


@pytest.mark.parametrize(
    ("features", "bars"), [(1, True), (3, False), (5, False), (9, False), (16, True)]
)
def test_no_iteration_of_the_direct_search_waits_for_other_threads(features, bars):
    assert not is_shared_among_threads(features, bars, CPU)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_a_longer_iteration_would():
    assert is_shared_among_threads(9, False, replace(CPU, direct_cost=10**6))


def test_this_xla_knows_the_option_for_wide_vectors():
    fit_on("cpu", make_som(), cloud(100))
    assert cpu.VECTOR_WIDTH not in cpu.REFUSED


def test_an_xla_without_that_option_is_asked_once_and_trains_the_same_map(monkeypatch):
    monkeypatch.setattr(cpu, "VECTOR_WIDTH", "xla_cpu_no_such_option")
    weights, _, _ = fit_on("cpu", make_som(), cloud(100))
    assert_same_map(weights, make_som().fit(cloud(100)).weights_)
    assert "xla_cpu_no_such_option" in cpu.REFUSED

    def refused(*arguments):
        pytest.fail("asked again")

    monkeypatch.setattr(cpu, "_compiled_with", lambda *_: refused)
    fit_on("cpu", make_som(), cloud(100))
