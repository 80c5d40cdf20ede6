"""ParallelUKF on real spawned processes."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from digesta.base.errors import InputError, NumericalError
from digesta.filtering import ParallelUKF, UnscentedKalmanFilter, WorkerError
from tests.filtering import problems


def parallel(builder, workers):
    return ParallelUKF(*builder(), n_workers=workers, components_builder=builder)


def final_belief(ukf, *inputs):
    with ukf:
        for y in problems.bent_readings(4):
            ukf.predict(1.0, *inputs)
            ukf.update(y)
    return np.c_[ukf.x, ukf.S]


def test_a_vectorised_model_gives_the_same_bits_on_any_number_of_workers():
    others = set(multiprocessing.active_children())
    alone, *shared = (final_belief(parallel(problems.wide_and_vectorised, n)) for n in (1, 2, 3))
    assert_array_equal(shared, [alone, alone])
    assert set(multiprocessing.active_children()) <= others


def test_a_worker_that_fails_or_dies_is_named_and_the_run_goes_on_with_the_serial_bits():
    ukf = parallel(problems.fragile, 2)
    for fault, error, cause in (
        ("nan", NumericalError, "process model returned nan for a"),
        ("raise", ZeroDivisionError, "no volume"),
        ("exit", WorkerError, "worker process died"),
    ):
        with pytest.raises(error, match=cause):
            ukf.predict(1.0, fault)
    serial = UnscentedKalmanFilter(*problems.fragile())
    assert_array_equal(final_belief(ukf, None), final_belief(serial, None))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_builder_that_workers_cannot_import_is_refused_at_once(workers):
    def local():
        return problems.bent()

    for builder in (lambda: problems.bent(), local):
        with pytest.raises(InputError, match="is a lambda or a local function"):
            parallel(builder, workers)
    with pytest.raises(InputError, match="is not a function"):
        ParallelUKF(*problems.bent(), n_workers=workers, components_builder=problems.bent())


def test_a_builder_typed_at_a_prompt_is_refused():
    code = "from digesta.filtering.workers import Workers\ndef build(): pass\nWorkers(build, 2)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "was typed into a notebook or prompt" in result.stderr


@pytest.mark.parametrize("workers", [0, -1, 2.5, 10_000])
def test_an_impossible_number_of_workers_is_refused(workers):
    with pytest.raises(InputError, match=f"number of workers is {workers}"):
        parallel(problems.bent, workers)
