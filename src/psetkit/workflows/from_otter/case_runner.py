"""The class that an imported master holds, as text, to run otter's test cases.

It lives among a student's names, so it imports what it needs where it needs it, even `sum` and `print`.
"""

from typing import Any


class _Cases:
    """Runs a question's test cases, and adds up the points of those that pass."""

    numpy_1_printing = False  # True takes np.True_ for True and np.float64(0.5) for 0.5, as NumPy 1 printed them.

    def __init__(self, namespace: "dict[str, Any]", all_or_nothing: bool = False) -> None:
        self.namespace, self.all_or_nothing = namespace, all_or_nothing
        self.results: list[tuple[float, bool]] = []

    def session(self, points: float, text: str, shows: str = "", success: str = "", failure: str = "") -> None:
        """A case that passes if its last statement shows this, as in a doctest. The names that it sets are its own."""
        import ast
        import doctest
        import re

        cases = self

        class Checker(doctest.OutputChecker):
            def check_output(self, want: str, got: str, optionflags: int) -> bool:
                if cases.numpy_1_printing:
                    got = re.sub(r"np\.(True|False)_|np\.(?:u?int|float|str_)\d*\(([^()]*)\)", r"\1\2", got)
                return super().check_output(want, got, optionflags)

        report: list[str] = []
        statements = [ast.unparse(each) for each in ast.parse(text).body] or ["pass"]
        examples = [*(doctest.Example(each, "") for each in statements[:-1]), doctest.Example(statements[-1], shows)]
        test = doctest.DocTest(examples, self.namespace, "the case", None, None, None)
        doctest.DocTestRunner(Checker(), verbose=False).run(test, out=report.append, clear_globs=False)
        self._record(points, "".join(report), success, failure)

    def function(self, points: float, text: str, success: str = "", failure: str = "") -> None:
        """A case that passes unless its function raises. Each parameter gets the notebook's value of that name."""
        import builtins
        import inspect

        defined: dict[str, Any] = {}
        try:
            exec(text, {}, defined)
            (test,) = defined.values()
            known = self.namespace | {"env": self.namespace}
            test(**{name: known.get(name) for name in inspect.signature(test).parameters})
        except Exception as error:
            self._record(points, f"{builtins.type(error).__name__}: {error}", success, failure)
        else:
            self._record(points, "", success, failure)

    def _record(self, points: float, fault: str, success: str, failure: str) -> None:
        import builtins

        self.results.append((points, not fault))
        outcome = f"failed. {failure}\n{fault}" if fault else f"passed. {success}"
        builtins.print(f"Case {builtins.len(self.results)} {outcome}".strip())

    def score(self) -> float:
        import builtins

        if self.all_or_nothing and not builtins.all(passed for _, passed in self.results):
            return 0
        return builtins.round(builtins.sum(points for points, passed in self.results if passed), 5)
