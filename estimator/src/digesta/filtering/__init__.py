"""Square-root sigma-point filters for any model. Nothing here knows a digester."""

from digesta.filtering.bounds import Bounds
from digesta.filtering.constrained_update import constrained, constrained_nlp
from digesta.filtering.fusion import fuse_ci_blocks, fuse_ci_diagonal, fuse_ci_full
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.models import ObservationModel, ProcessModel, StateSpec
from digesta.filtering.predictions import Model, augmented, noise_first, noise_last, redrawn
from digesta.filtering.sigma_points import Simplex, Symmetric
from digesta.filtering.smoother import Smoothed, Step
from digesta.filtering.trajectories import (
    BatchEstimator,
    HybridEstimator,
    TrajectoryEstimate,
    fuse_trajectories_ci,
)
from digesta.filtering.ukf import ConstrainedUKF, ParallelUKF, Report, UnscentedKalmanFilter
from digesta.filtering.unscented import Noise
from digesta.filtering.variants import FILTERS, Filter, kalman
from digesta.filtering.workers import WorkerError

__all__ = [
    "FILTERS",
    "BatchEstimator",
    "Bounds",
    "ConstrainedUKF",
    "Filter",
    "Gaussian",
    "HybridEstimator",
    "Model",
    "Noise",
    "ObservationModel",
    "ParallelUKF",
    "ProcessModel",
    "Report",
    "Simplex",
    "Smoothed",
    "StateSpec",
    "Step",
    "Symmetric",
    "TrajectoryEstimate",
    "UnscentedKalmanFilter",
    "WorkerError",
    "augmented",
    "constrained",
    "constrained_nlp",
    "fuse_ci_blocks",
    "fuse_ci_diagonal",
    "fuse_ci_full",
    "fuse_trajectories_ci",
    "kalman",
    "noise_first",
    "noise_last",
    "redrawn",
]
