"""Send a job down a route of the test's choosing, whatever its size."""

import math
from dataclasses import replace

import pytest

from som import _tuning
from som._data import route, search
from som._matching import nearest

each_route = pytest.mark.usefixtures("route")

ROUTES = {
    "numpy": replace(_tuning.CPU, small_job=math.inf),
    # Short groups compile soonest.
    "jax": replace(_tuning.CPU, small_job=0, direct_terms=8),
    "card": replace(_tuning.GPU, small_job=0, direct_terms=8, direct_features=16),
}


def take_route(name, monkeypatch, **changes):
    for platform in _tuning.RECORDS:
        monkeypatch.setitem(_tuning.RECORDS, platform, replace(ROUTES[name], **changes))
    if name != "numpy":
        monkeypatch.setattr(nearest, "FEW_SAMPLES", 0)


def keep_nothing(monkeypatch):
    """Make training read the data again in every epoch."""
    monkeypatch.setattr(route.Route, "resident_bytes", lambda self: 0)


def record_short_cut(kind, monkeypatch):
    """A list that says, for each search in NumPy, whether it took this short cut."""
    verdicts, choose = [], search.choose_short_cuts

    def record(*arguments):
        cuts = choose(*arguments)
        verdicts.append(any(isinstance(cut, kind) for cut in cuts))
        return cuts

    monkeypatch.setattr(search, "choose_short_cuts", record)
    return verdicts
