import subprocess
import sys

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.filtering.fusion import fuse_ci_blocks, fuse_ci_diagonal, fuse_ci_full
from digesta.filtering.trajectories import (
    BatchEstimator,
    HybridEstimator,
    TrajectoryEstimate,
    fuse_trajectories_ci,
)

N = 4
BLOCKS = ("x", "y", "x", "z")


def joint_covariance(rng):
    """Of two inputs' errors: any correlation, up to ±1, and scales over four decades."""
    factor = rng.standard_normal((2 * N, rng.integers(N, 2 * N + 1)))
    factor *= np.tile(10 ** rng.uniform(-2, 2, N), 2)[:, None] * rng.lognormal(0, 1, (2 * N, 1))
    return factor @ factor.T


def true_covariance(fused_mean, joint):
    """Fusion is linear in the means, so unit errors give its gain, and that its real error."""
    gain = np.array([fused_mean(unit[:N], unit[N:]) for unit in np.eye(2 * N)]).T
    assert gain[:, :N] + gain[:, N:] == pytest.approx(np.eye(N), abs=1e-5)
    return gain @ joint @ gain.T


@pytest.mark.parametrize("seed", range(40))
def test_the_full_form_is_never_overconfident_as_a_matrix(seed):
    rng = np.random.default_rng(seed)
    joint, omega = joint_covariance(rng), rng.random() if seed % 2 else None

    def fuse(a, b):
        return fuse_ci_full(a, joint[:N, :N], b, joint[N:, N:], omega)

    whiten = np.linalg.inv(np.linalg.cholesky(fuse(np.zeros(N), np.zeros(N)).covariance))
    true = true_covariance(lambda a, b: fuse(a, b).mean, joint)
    assert np.linalg.eigvalsh(whiten @ true @ whiten.T).max() <= 1 + 1e-5


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("by_block", [False, True])
def test_the_other_forms_are_never_overconfident_in_any_variance(seed, by_block):
    rng = np.random.default_rng(seed)
    joint, omega = joint_covariance(rng), rng.random() if seed % 2 else None
    std_a, std_b = np.sqrt(np.diag(joint)).reshape(2, N)

    def fuse(a, b):
        if by_block:
            return fuse_ci_blocks(a, std_a, b, std_b, BLOCKS, omega and {"x": omega, "y": 0.5})
        return fuse_ci_diagonal(a, std_a, b, std_b, omega)

    true = np.diag(true_covariance(lambda a, b: fuse(a, b).mean, joint))
    assert (true <= fuse(np.zeros(N), np.zeros(N)).std ** 2 * (1 + 1e-9)).all()


@pytest.mark.parametrize("omega", [0, 1])
def test_a_weight_of_0_or_1_returns_an_input_up_to_the_floor(omega):
    rng = np.random.default_rng(omega)
    means, stds = rng.standard_normal((2, 5, N)), rng.lognormal(0, 1, (2, 5, N))
    stds[:, 0, 0], chosen = 0.0, 1 - omega
    inputs = means[0], stds[0], means[1], stds[1]
    by_block = fuse_ci_blocks(*inputs, BLOCKS, dict.fromkeys(BLOCKS, omega))
    for fused in (fuse_ci_diagonal(*inputs, omega), by_block):
        assert fused.mean == pytest.approx(means[chosen], rel=1e-12)
        assert fused.std**2 == pytest.approx(stds[chosen] ** 2 + 1e-12, rel=1e-12, abs=0)

    covariances = [np.cov(rng.standard_normal((N, 9))) for _ in range(2)]
    full = fuse_ci_full(means[0, 0], covariances[0], means[1, 0], covariances[1], omega)
    assert full.mean == pytest.approx(means[chosen, 0])
    assert full.covariance == pytest.approx(covariances[chosen])


def test_the_search_finds_the_closed_form_weight_for_each_time():
    # Informations (4, 1) and (1, 4) meet at ω = 1/2. In the second row, b is surer of both.
    std_a, std_b = [[0.5, 1.0], [1.0, 1.0]], [[1.0, 0.5], [0.5, 0.9]]
    mean, std, omega = fuse_ci_diagonal(np.zeros((2, 2)), std_a, np.ones((2, 2)), std_b)
    assert omega.tolist() == [0.5, 0.0]
    assert mean == pytest.approx(np.array([[0.2, 0.8], [1, 1]]))
    assert std == pytest.approx(np.array([[2.5**-0.5] * 2, [0.5, 0.9]]))


def test_blocks_keep_the_best_of_each_input():
    fused = fuse_ci_blocks([[0, 0]], [[0.5, 1]], [[1, 1]], [[1, 0.5]], ["gas", "acids"])
    assert fused.omega.tolist() == [[1, 0]]
    assert fused.mean.tolist() == [[0, 1]]
    assert fused.std == pytest.approx(0.5)


def test_the_full_form_of_diagonal_covariances_is_the_diagonal_form():
    rng = np.random.default_rng(0)
    (a, b), (std_a, std_b) = rng.standard_normal((2, 30, N)), rng.lognormal(0, 1, (2, 30, N))
    plain = fuse_ci_diagonal(a, std_a, b, std_b)
    full = fuse_ci_full(a, std_a[..., None] ** 2 * np.eye(N), b, std_b[..., None] ** 2 * np.eye(N))
    assert full.omega.tolist() == plain.omega.tolist()
    assert full.mean == pytest.approx(plain.mean)
    assert full.covariance == pytest.approx(plain.std[..., None] ** 2 * np.eye(N))


def trajectory(times=(0, 1), mean=0.0, std=1.0, names=("a",)):
    shape = len(times), len(names)
    return TrajectoryEstimate(times, np.full(shape, mean), np.full(shape, std), names)


def test_the_hybrid_estimator_fuses_trajectories():
    a, b = trajectory(mean=0.0, std=1.0), trajectory(mean=5.0, std=2.0)
    hybrid = HybridEstimator(a, b, omega=0.5)
    assert isinstance(hybrid, BatchEstimator)
    assert hybrid.estimate().mean == pytest.approx(1.0)
    assert hybrid.estimate().std == pytest.approx(1.6**0.5)
    assert fuse_trajectories_ci(a, b).mean == pytest.approx(0.0)


ONES, EYE = np.ones((2, 2)), np.eye(2)
MISTAKES = {
    "2 and 3 times.*same grid": lambda: fuse_trajectories_ci(trajectory(), trajectory((0, 1, 2))),
    "Row 1 is at.*interpolate": lambda: fuse_trajectories_ci(
        trajectory((1.8e12, 1.8e12 + 1e3)), trajectory((1.8e12, 1.8e12 + 2e3))
    ),
    "same order": lambda: fuse_trajectories_ci(trajectory(names="ab"), trajectory(names="ba")),
    "σ of a is -1 in row 0": lambda: trajectory(std=-1.0),
    "a row for each time": lambda: TrajectoryEstimate([0], ONES, ONES, ("a", "b")),
    r"std_b is -1 at \(0, 0\).*at least 0": lambda: fuse_ci_diagonal(ONES, ONES, ONES, -ONES),
    "mean_b has shape": lambda: fuse_ci_diagonal(ONES, ONES, ONES[0], ONES),
    "mean_a holds NaN": lambda: fuse_ci_diagonal(ONES * np.nan, ONES, ONES, ONES),
    "omega is 1.5": lambda: fuse_ci_diagonal(ONES, ONES, ONES, ONES, 1.5),
    "n_grid is 1": lambda: fuse_ci_diagonal(ONES, ONES, ONES, ONES, n_grid=1),
    "var_floor is 0": lambda: fuse_ci_diagonal(ONES, 0 * ONES, ONES, ONES, var_floor=0),
    "1 names for 2 states": lambda: fuse_ci_blocks(ONES, ONES, ONES, ONES, ["x"]),
    "the block 'q'": lambda: fuse_ci_blocks(ONES, ONES, ONES, ONES, "xy", {"q": 0.5}),
    "covariance_a is not symmetric": lambda: fuse_ci_full([0, 0], -EYE, [0, 0], EYE),
    "not its factor": lambda: fuse_ci_full([0, 0], EYE, [0, 0], [[1, 0], [0.5, 1]]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_says_what_to_do(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


def test_fusion_needs_no_jax():
    code = "import sys; sys.modules['jax'] = None; from digesta.filtering import HybridEstimator"
    subprocess.run([sys.executable, "-c", code], check=True)
