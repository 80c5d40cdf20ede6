"""The one place that knows whether the extra `neural` is installed."""

from importlib.util import find_spec

from digesta.base.errors import InputError


def require_extra() -> None:
    for name in ("jax", "equinox", "optax"):
        if find_spec(name) is None:
            raise InputError(
                f"The observer needs {name}, which is not installed. "
                'In the folder of digesta, run: pip install ".[neural]"'
            )
