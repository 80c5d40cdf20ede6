"""exp and log, to two units in the last place.

Without AVX-512, NumPy and numba take them one value at a time, which was a fifth of a filter step.
These have no branches and no tables, so they vectorise on any processor.
"""

from math import factorial

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import ORDERED, compiled, inlined

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_WHOLE = 1.5 * 2.0**52
"""Added to a number, it leaves the nearest integer in the lowest bits."""
_WHOLE_BITS, _ROOT_HALF_BITS = np.array([_WHOLE, 0.5**0.5]).view(np.int64).tolist()
_EXP_SERIES = tuple(1 / factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / n for n in range(19, 0, -2))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """From the highest power down, two at a time: half as many steps wait for the one before."""
    total = 0.0
    for k in range(len(coefficients) // 2):
        total = total * (x * x) + (coefficients[2 * k] * x + coefficients[2 * k + 1])
    return total


@inlined
def exp(x: float) -> float:
    """Arguments beyond ±708 count as ±708."""
    x = -708.0 if x < -708 else 708.0 if x > 708 else x
    shifted = x * (1 / np.log(2.0)) + _WHOLE
    twos = shifted - _WHOLE
    series = _polynomial(_EXP_SERIES, x - twos * _LN2_HIGH - twos * _LN2_LOW)
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52)
    return float(series * power.view(np.float64))


@inlined
def log(x: float) -> float:
    """NaN for what is not a positive, normal, finite number."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    twos = np.int64(exponent + _WHOLE_BITS).view(np.float64) - _WHOLE
    ratio = (mantissa - 1) / (mantissa + 1)
    series = _polynomial(_ATANH_SERIES, ratio * ratio)
    value = twos * _LN2_HIGH + (twos * _LN2_LOW + 2 * ratio * series)
    return float(value if (x > 2.3e-308) & (x < np.inf) else np.nan)


@compiled(ORDERED)
def exp_of(values: Array) -> Array:
    flat, result = values.ravel(), np.empty(values.size)
    for i in range(len(flat)):
        result[i] = exp(flat[i])
    return result.reshape(values.shape)
