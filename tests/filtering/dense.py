"""Slow textbook filters on dense covariances. They share no code with the package."""

import numpy as np
from scipy.optimize import least_squares, lsq_linear


def kalman_update(x, P, H, R, y):
    seen = np.isfinite(y)
    H, R, innovation = H[seen], R[np.ix_(seen, seen)], (y - H @ x)[seen]
    S = H @ P @ H.T + R
    K = P @ H.T @ np.linalg.inv(S)
    return x + K @ innovation, P - K @ S @ K.T, innovation @ np.linalg.inv(S) @ innovation


def symmetric(x, P, alpha=1.0, gamma=None):
    """Points and weights as in Wan and van der Merwe (2001), with β = 2 and κ = 0."""
    n = len(x)
    spread = alpha**2 * n
    offsets = (gamma or np.sqrt(spread)) * np.linalg.cholesky(P).T
    wm = np.array([1 - n / spread] + [1 / (2 * spread)] * (2 * n))
    return np.array([x, *(x + offsets), *(x - offsets)]), wm, _with_beta(wm, alpha)


def simplex(x, P, alpha=1.0, gamma=None):
    """Julier's recursion (2003), with no weight on the centre, then scaled."""
    n = len(x)
    w = 1 / (n + 1)
    unit = [[0.0], [-1 / np.sqrt(2 * w)], [1 / np.sqrt(2 * w)]]
    for j in range(2, n + 1):
        step = 1 / np.sqrt(j * (j + 1) * w)
        unit = [[0.0] * j, *([*p, -step] for p in unit[1:]), [0.0] * (j - 1) + [j * step]]
    wm = np.array([1 - 1 / alpha**2] + [w / alpha**2] * (n + 1))
    scale = gamma / np.sqrt(n) if gamma else alpha
    return x + scale * np.array(unit) @ np.linalg.cholesky(P).T, wm, _with_beta(wm, alpha)


def _with_beta(wm, alpha):
    return np.array([wm[0] + 3 - alpha**2, *wm[1:]])


def _cov(a, b, wm, wc):
    return sum(w * np.outer(p - wm @ a, q - wm @ b) for w, p, q in zip(wc, a, b, strict=True))


def ukf_step(variant, x, P, f, h, Q, R, y, gamma=None, bounds=None):
    """One predict and update of the named variant."""
    n, constrained = len(x), variant.startswith("constrained")
    low, high = bounds or (np.full(n, -np.inf), np.full(n, np.inf))

    def draw(mean, covariance):
        alpha = 1.0 if gamma or constrained or bounds else len(mean) ** -0.5
        return (simplex if variant == "simplex" else symmetric)(mean, covariance, alpha, gamma)

    def clip(points):
        return np.clip(points, low, high)

    def moved(points):
        return clip([f(point) for point in clip(points)])

    late = Q if variant == "classic" or constrained else 0 * Q
    if variant == "augmented":
        points, wm, wc = draw(np.r_[x, 0 * x], np.block([[P, 0 * P], [0 * Q, Q]]))
        chi = clip(moved(points[:, :n]) + points[:, n:])
    else:
        points, wm, wc = draw(x, P + Q if variant in ("reuse", "simplex") else P)
        chi = moved(points)
    if variant == "redraw":
        chi = clip(draw(wm @ chi, _cov(chi, chi, wm, wc) + Q)[0])
    Y = np.array([h(point) for point in chi])
    prior, S = _cov(chi, chi, wm, wc) + late, _cov(Y, Y, wm, wc) + R
    K = _cov(chi, Y, wm, wc) @ np.linalg.inv(S)
    if not constrained:
        return clip(wm @ chi + K @ (y - wm @ Y)), prior - K @ S @ K.T

    H = np.linalg.lstsq(chi - wm @ chi, Y - wm @ Y)[0].T
    by_r, by_p = (np.linalg.inv(np.linalg.cholesky(matrix)) for matrix in (R, prior))

    def corrected(start):
        if variant == "constrained":
            target = np.r_[by_r @ (y - wm @ Y + H @ (wm @ chi)), by_p @ start]
            return lsq_linear(np.r_[by_r @ H, by_p], target, (low, high), "bvls", tol=1e-15).x
        return least_squares(
            lambda p: np.r_[by_r @ (y - h(p)), by_p @ (p - start)], start, bounds=(low, high)
        ).x

    chi = np.array([corrected(start) for start in chi])
    return wm @ chi, _cov(chi, chi, wm, wc) + late + K @ R @ K.T
