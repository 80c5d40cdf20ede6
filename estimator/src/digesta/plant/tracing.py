"""Runs plain arithmetic on SymPy symbols, and records it as straight-line code."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from sympy.printing.pycode import PythonCodePrinter

from digesta.plant.equations import Maths

_is_positive = sympy.Function("is_positive")
_log = sympy.Function("fast_log")
"""`base.elementary.log`, which does not keep a loop from vectorising."""
_FUNCTIONS = {
    "is_positive": [(lambda _: True, lambda value: f"(1.0 if {value} >= 0 else 0.0)")],
    "fast_log": "log",
}


def _log10(value: Any) -> Any:
    return _log(value) / math.log(10)


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent.is_Integer and exponent > 1:
            return "(" + "*".join([f"({self._print(base)})"] * int(exponent)) + ")"
        if exponent.is_Integer and exponent < -1:
            return f"(1/{self._print(base**-exponent)})"
        return str(super()._print_Pow(power, rational))


class Trace:
    """A list of definitions, each of which uses only inputs and earlier ones."""

    def __init__(self) -> None:
        self._symbols: dict[Any, Any] = {}
        self._held: set[Any] = set()
        self.maths = Maths(self._positive_part, sympy.sqrt, _log10, self.keep, self.hold)

    def keep(self, expression: Any) -> Any:
        expression = sympy.sympify(expression)
        if expression.is_Atom:
            return expression
        if expression not in self._symbols:
            expression = self._share_reciprocals(expression)
        return self._define(expression)

    def hold(self, expression: Any) -> Any:
        symbol = self._define(expression)
        self._held.add(symbol)
        return symbol

    def _define(self, expression: Any) -> Any:
        return self._symbols.setdefault(expression, sympy.Symbol(f"v{len(self._symbols)}"))

    def _positive_part(self, expression: Any) -> Any:
        value = self.keep(expression)
        return value * self.hold(_is_positive(value))

    def _share_reciprocals(self, expression: Any) -> Any:
        """Division is slow, so divide by each denominator once."""
        return expression.replace(
            lambda part: part.is_Pow and part.exp.is_Integer and part.exp < 0,
            lambda part: self._define(1 / part.base) ** -part.exp,
        )

    def jacobian(self, results: Sequence[Any], variables: Sequence[Any]) -> list[dict[int, Any]]:
        """For each result, its non-zero derivatives by the variable's index."""
        gradients = {variable: {index: sympy.S.One} for index, variable in enumerate(variables)}
        results = [self.keep(result) for result in results]
        for expression, symbol in list(self._symbols.items()):
            if symbol in self._held:
                continue
            gradient: dict[int, Any] = {}
            for source in sorted(expression.free_symbols & gradients.keys(), key=str):
                slope = self.keep(expression.diff(source))
                for index, inner in gradients[source].items():
                    gradient[index] = gradient.get(index, 0) + slope * inner
            if gradient:
                gradients[symbol] = {index: self.keep(g) for index, g in gradient.items()}
        return [gradients.get(result, {}) for result in results]

    def code(self, reads: dict[Any, str], writes: Iterable[tuple[str, Any]]) -> list[str]:
        """Lines that store each expression in its place, computing only what they need."""
        printer = _Printer({"user_functions": _FUNCTIONS})
        definitions = {symbol: expression for expression, symbol in self._symbols.items()}
        lines: list[str] = []
        known: set[Any] = set()

        def compute(expression: Any) -> str:
            for symbol in sorted(expression.free_symbols, key=str):
                if symbol not in known:
                    known.add(symbol)
                    value = reads[symbol] if symbol in reads else compute(definitions[symbol])
                    lines.append(f"{symbol} = {value}")
            return str(printer.doprint(expression))

        for place, expression in writes:
            value = compute(sympy.sympify(expression))
            lines.append(f"{place} = {value}")
        return lines
