"""From samples and a plan to a trained map: the route, the start, and the rule."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from som._data.chunks import Chunks
from som._data.coordinates import FLOAT32
from som._data.route import choose_route, search_work
from som._parallel.processes import ProcessGroup, group_of
from som._training.epochs import Outcome, progress_bar, train_batch, train_online
from som._training.loading import Problem, load_samples
from som._training.plan import Plan
from som._training.starts import pca_start, principal_axes, sampled_start
from som._tuning import Tuning

# What NumPy spends on an online step, and on each unit and each weight in it, in
# `Tuning.small_job`'s units.
WORK_A_STEP, WORK_A_UNIT, WORK_A_WEIGHT = 15_000, 24, 2


class Trained(NamedTuple):
    weights: np.ndarray
    history: np.ndarray  # the quantization error that each epoch began with
    # Of the samples that each unit won in the last pass: their mean, which is NaN where
    # nothing was observed, and their weight, averaged over the features.
    means: np.ndarray
    counts: np.ndarray


def train(
    samples: Any,
    sample_weight: np.ndarray | None,
    init: str | np.ndarray,
    random: np.random.RandomState,
    plan: Plan,
) -> Trained:
    """Check the samples' values and train on them. `sample_weight` has a mean of 1."""
    is_local = plan.mesh is None and isinstance(samples, np.ndarray)
    if plan.ignore_missing and is_local and not np.isnan(samples.min()):
        plan = replace(plan, ignore_missing=False)  # a mask of ones doubles the work
    route, samples = choose_route(
        samples, _work(len(samples), samples.shape[1], plan), plan.mesh
    )
    group = group_of(plan.mesh)
    problem = Problem(samples, sample_weight, plan.cosine, plan.ignore_missing, group)
    with route.active(FLOAT32):
        chunks = load_samples(problem, route, None if isinstance(init, str) else init)
        coordinates = chunks.coordinates
        if not isinstance(init, str):
            start = init
        elif init == "sample":
            start = sampled_start(problem, coordinates.centre, plan.grid, random)
        else:
            start = pca_start(problem, chunks, plan.grid)
        weights = np.ascontiguousarray(coordinates.to_working(start))

    with (
        route.active(coordinates.dtype),
        chunks.on_threads(),
        progress_bar(plan, len(samples)) as bar,
    ):
        weights = weights if route.tuning.is_host else route.place(weights)
        if plan.online:
            outcome = train_online(weights, chunks, random, plan, bar)
        else:
            outcome = train_batch(weights, chunks, plan, bar)
        return _in_original_terms(jax.device_get(outcome), chunks, group)


def main_spreads(
    samples: Any,
    sample_weight: np.ndarray | None,
    cosine: bool,
    ignore_missing: bool,
    group: ProcessGroup,
) -> tuple[float, float]:
    """The standard deviations along the two principal directions."""
    route, samples = choose_route(samples, lambda tuning: 0)
    problem = Problem(samples, sample_weight, cosine, ignore_missing, group)
    with route.active(FLOAT32):
        chunks = load_samples(problem, route, None)
        _, axes = principal_axes(problem, chunks)
    first, second = np.linalg.norm(axes, axis=1) * chunks.coordinates.scale
    return float(first), float(second)


def _work(count: int, features: int, plan: Plan) -> Callable[[Tuning], float]:
    steps, units = count * plan.epochs, plan.grid.rows * plan.grid.cols
    if plan.online:
        step = WORK_A_STEP + units * (WORK_A_UNIT + WORK_A_WEIGHT * features)
        return lambda tuning: steps * step
    return search_work(steps, units, features)


def _in_original_terms(
    outcome: Outcome, chunks: Chunks, group: ProcessGroup
) -> Trained:
    samples, coordinates = chunks.samples, chunks.coordinates
    weights = coordinates.to_original(np.ascontiguousarray(outcome.weights))
    is_narrow = samples.dtype.kind == "f" and samples.dtype.itemsize <= 4
    if group.gather(is_narrow or not len(samples)).all():
        weights = weights.astype(np.float32)
    distances = np.array(outcome.distances, float) / group.sum(len(samples))
    sums, counts = np.split(outcome.totals, [samples.shape[1]], axis=2)
    return Trained(
        weights=weights,
        history=distances * coordinates.scale,
        means=coordinates.to_original(sums / counts),
        counts=counts.mean(2, dtype=np.float64),
    )
