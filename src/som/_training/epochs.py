"""Run the batch or the online rule over all of the data, in working coordinates."""

import sys
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from som import batch, online
from som._arrays import spans
from som._data.chunks import Chunks, padded
from som._parallel.processes import group_of
from som._sphere import back_on_sphere
from som._training.passes import take_pass
from som._training.plan import Plan
from som._training.schedules import geometric
from som.grid import FEW_FEATURES

# Short enough for the progress bar to move, and for Ctrl-C to be heard.
ONLINE_STEPS_A_CALL = 2048
# Likewise for a card's batch epochs: multiplications that take it a few tenths of a second.
WORK_BETWEEN_WAITS = 2**42


class Outcome(NamedTuple):
    weights: Any
    totals: Any  # that the last epoch began with
    distances: list[Any]  # the total that each epoch began with


def progress_bar(plan: Plan, samples: int) -> tqdm:
    """By default it appears after a few seconds, and only if someone is watching."""
    automatic = plan.progress == "auto"
    watched = "ipykernel" in sys.modules or (
        sys.stderr is not None and sys.stderr.isatty()
    )
    return tqdm(
        total=plan.epochs * samples,
        desc="Training",
        unit=" rows",
        unit_scale=True,
        delay=5 if automatic else 0,
        disable=group_of(plan.mesh).rank > 0
        or not (watched if automatic else plan.progress),
    )


def train_batch(weights: Any, chunks: Chunks, plan: Plan, bar: tqdm) -> Outcome:
    epochs_a_wait = WORK_BETWEEN_WAITS // (
        chunks.count * chunks.capacity * weights.size
    )
    sigmas = geometric(*plan.sigma, plan.epochs).astype(weights.dtype)
    if isinstance(weights, np.ndarray) and weights.shape[2] < FEW_FEATURES:
        # In planes, as the sums are, since NumPy is slow to mix two layouts.
        weights = weights.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    distances = []
    for epoch, sigma in enumerate(sigmas, 1):
        totals, distance = take_pass(chunks, weights, plan.ignore_missing, bar.update)
        weights = batch.update(weights, totals, sigma, plan.grid, plan.cosine)
        distances.append(distance)
        if epoch % max(epochs_a_wait, 1) == 0:
            jax.block_until_ready(weights)
    return Outcome(weights, totals, distances)


def train_online(
    weights: Any, chunks: Chunks, random: np.random.RandomState, plan: Plan, bar: tqdm
) -> Outcome:
    count, distances = len(chunks.samples), []
    for epoch in range(plan.epochs):
        totals, distance = take_pass(chunks, weights, False)
        distances.append(distance)
        order = random.permutation(count)
        for span in spans(count, ONLINE_STEPS_A_CALL):
            at = epoch * count + np.arange(span.start, span.stop)
            decays = [
                geometric(*ends, plan.epochs * count, at)
                for ends in (plan.sigma, plan.learning_rate)
            ]
            schedule = np.stack(decays, 1).astype(weights.dtype)
            weights = _take_steps(
                weights, chunks.take(order[span]), schedule, chunks, plan
            )
            bar.update(len(at))
    return Outcome(weights, totals, distances)


def _take_steps(
    weights: Any, samples: Any, schedule: np.ndarray, chunks: Chunks, plan: Plan
) -> Any:
    route = chunks.route
    if not route.devices:
        for sample, (sigma, rate) in zip(samples, schedule, strict=True):
            moved = online.step_whole(weights, sample, sigma, rate, plan.grid)
            weights = back_on_sphere(moved, weights) if plan.cosine else moved
        return weights
    run = partial(online.run_steps, grid=plan.grid, cosine=plan.cosine)
    if not route.tuning.is_host:
        return run(weights, samples, None, schedule).block_until_ready()
    count, size = len(schedule), ONLINE_STEPS_A_CALL
    return np.asarray(
        run(route.place(weights), padded(samples, size), count, padded(schedule, size))
    )
