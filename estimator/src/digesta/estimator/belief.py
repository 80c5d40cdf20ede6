"""All that one step hands to the next."""

from dataclasses import dataclass, field

import msgpack
import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.estimator.pieces import Memory
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis, moments

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Belief:
    """A few weighted Gaussians over a layout's coordinates, the likeliest first."""

    mixture: tuple[Hypothesis, ...]
    t_ms: int | None = None
    """None before a run's first step, which is an update with no predict."""
    memory: Memory = field(default_factory=dict)

    def moments(self) -> Gaussian:
        return moments(self.mixture)

    def to_bytes(self) -> bytes:
        mixture = [
            (log_weight, label, mean.astype("<f8").tobytes(), lower_triangle_bytes(chol))
            for log_weight, (mean, chol), label in self.mixture
        ]
        return bytes(msgpack.packb((FORMAT_VERSION, self.t_ms, self.memory, mixture)))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Belief":
        version, *content = msgpack.unpackb(data)
        if version != FORMAT_VERSION:
            raise InputError(f"The belief has format version {version}. Upgrade digesta.")
        t_ms, memory, packed = content
        mixture = []
        for log_weight, label, mean_bytes, triangle in packed:
            mean = np.frombuffer(mean_bytes, "<f8").copy()
            chol = np.zeros((len(mean), len(mean)))
            chol[np.tri(len(mean), dtype=bool)] = np.frombuffer(triangle, "<f8")
            mixture.append(Hypothesis(log_weight, Gaussian(mean, chol), label))
        return cls(tuple(mixture), t_ms, memory)


def lower_triangle_bytes(chol: Array) -> bytes:
    """Row by row, as little-endian float64."""
    return bytes(chol[np.tri(len(chol), dtype=bool)].astype("<f8"))
