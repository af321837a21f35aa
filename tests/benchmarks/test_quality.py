import numpy as np
import pytest
import reference
from minisom import MiniSom

from benchmarks import quality
from benchmarks.job import Job
from benchmarks.quality import Quality, measure_quality, train_exactly


def test_errors_agree_with_minisom_across_blocks_and_offsets(monkeypatch):
    monkeypatch.setattr(quality, "SCORES_IN_A_BLOCK", 7 * 15)
    rng = np.random.default_rng(0)
    data, weights = rng.random((100, 4)), rng.random((3, 5, 4))
    oracle = MiniSom(3, 5, 4)
    oracle.get_weights()[:] = weights

    found = measure_quality(data + 1e8, weights + 1e8)

    assert found.quantization_error == pytest.approx(oracle.quantization_error(data))
    assert found.topographic_error == oracle.topographic_error(data)


@pytest.mark.parametrize(
    ("errors", "algorithm", "equal"),
    [
        ((10.19, 0.119), "batch", True),
        ((10.21, 0.1), "batch", False),
        ((9.79, 0.1), "batch", False),
        ((10.49, 0.1), "online", True),
        ((10.51, 0.1), "online", False),
        ((10.0, 0.121), "online", False),
    ],
)
def test_equal_quality_has_limits_on_both_errors(errors, algorithm, equal):
    assert Quality(*errors).equals(Quality(10.0, 0.1), algorithm) is equal


def test_the_exact_rule_is_the_batch_rule(monkeypatch):
    monkeypatch.setattr(quality, "SCORES_IN_A_BLOCK", 7 * 15)
    rng = np.random.default_rng(0)
    job = Job(rng.random((100, 4)), rng.random((3, 5, 4)), epochs=3)
    expected = reference.batch(job.start, job.data, np.geomspace(2.5, 1, 3))
    np.testing.assert_allclose(train_exactly(job), expected)
