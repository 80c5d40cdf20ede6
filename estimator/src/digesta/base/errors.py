"""The two ways in which a call can fail without a fault in digesta itself."""


class InputError(ValueError):
    """A user's mistake. The message names the place, the value and the remedy."""


class NumericalError(ArithmeticError):
    """A model or a filter could not produce finite numbers."""
