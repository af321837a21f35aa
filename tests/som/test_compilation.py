"""A small job compiles nothing, and what has compiled once does not compile again."""

import re
from dataclasses import replace

import jax
import joblib
import numpy as np
import pytest

from som._data import search
from som._data.route import choose_route
from som._training.fit import _work
from som._training.plan import Plan
from som._tuning import CPU
from som.grid import Grid
from som.measure import count_compiles
from som.winners import find_winners
from tests.som.cases import cloud, each_algorithm, make_som
from tests.som.routes import keep_nothing, take_route


@pytest.fixture
def in_jax(monkeypatch):
    take_route("jax", monkeypatch)


def compiles_to_use(model, data, **arguments):
    with count_compiles() as compiles:
        model.fit(data, **arguments)
        for read in (
            model.transform,
            model.quantization_error,
            model.topographic_error,
        ):
            read(data)
        model.umatrix()
    return compiles.names


@each_algorithm
@pytest.mark.parametrize("cosine", [False, True])
def test_a_small_job_compiles_nothing(algorithm, cosine):
    model = make_som((3, 19), algorithm=algorithm, cosine=cosine)
    assert compiles_to_use(model, cloud(342)) == []


@pytest.mark.parametrize(
    ("rows", "features", "side", "online", "compiled"),
    [
        (342, 4, 10, False, False),
        (5000, 784, 32, False, False),
        (50_000, 9, 32, False, True),
        (1_000_000, 2, 2, False, True),
        (342, 4, 10, True, False),
        (100, 3, 180, True, True),
        (10_000, 4, 10, True, True),
    ],
)
def test_which_jobs_repay_compiling(rows, features, side, online, compiled):
    plan = Plan(Grid(side, side), False, online, 20, (2, 1), (0.5, 0.1), False, None)
    with jax.default_device(jax.devices("cpu")[0]):
        route, _ = choose_route(None, _work(rows, features, plan))
    assert bool(route.devices) == compiled


def test_a_new_shape_compiles_only_the_first_time(in_jax):
    # No other test has this shape. Training and `predict` share one search.
    assert len(compiles_to_use(make_som((3, 13)), cloud(3000))) == 2
    assert compiles_to_use(make_som((13, 3), hexagonal=True), cloud(seed=1)) == []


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
def test_new_settings_and_new_data_compile_nothing(in_jax, algorithm, parameters, data):
    compiles_to_use(make_som(algorithm=algorithm), cloud())
    assert compiles_to_use(make_som(algorithm=algorithm, **parameters), data) == []


def test_sample_weights_compile_nothing(in_jax):
    compiles_to_use(make_som(), cloud())
    assert compiles_to_use(make_som(), cloud(), sample_weight=np.arange(300)) == []


def test_streaming_compiles_once_whatever_the_row_count(in_jax, monkeypatch):
    keep_nothing(monkeypatch)
    compiles_to_use(make_som(epochs=2), cloud(5000))
    for rows in (1234, 70_001):
        assert compiles_to_use(make_som(epochs=2), cloud(rows)) == []


def is_shared_among_threads(features, bars, tuning):
    with jax.default_device(jax.devices("cpu")[0]):
        data, units = np.ones((2, 2048, features), np.float32)
        barred = np.ones(2048, np.int32) if bars else None
        program = find_winners.lower(data, 5, units, barred, tuning=tuning).compile()
    return bool(re.search(r'= c64.*outer_dimension_partitions":\["', program.as_text()))


@pytest.mark.parametrize(
    ("features", "bars"), [(1, True), (3, False), (5, False), (9, False), (16, True)]
)
def test_no_turn_of_the_direct_search_waits_for_other_threads(features, bars):
    assert not is_shared_among_threads(features, bars, CPU)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_a_longer_turn_would():
    assert is_shared_among_threads(9, False, replace(CPU, direct_turn=10**6))


def test_this_xla_knows_the_option_for_wide_vectors(in_jax, monkeypatch):
    monkeypatch.setattr(search, "find_winners", None)  # the way round it
    assert np.isfinite(make_som().fit(cloud(100)).weights_).all()


def test_an_xla_without_that_option_trains_the_same_map(in_jax, monkeypatch):
    expected = make_som().fit(cloud(100)).weights_
    options = {"xla_cpu_no_such_option": 512}
    refused = jax.jit(find_winners, static_argnames="tuning", compiler_options=options)
    monkeypatch.setattr(search, "_on_wide_vectors", refused)
    np.testing.assert_allclose(make_som().fit(cloud(100)).weights_, expected, atol=1e-5)
