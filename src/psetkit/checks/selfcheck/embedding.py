"""Which modules a release's setup cell must hold. This file is not one of them."""

from collections.abc import Sequence

from ..reading import Form

_ALWAYS = ["reading", "syntax", "selfcheck/cell_history"]
_BY_FIELD = {
    "value": ["value_forms"],
    "columns": ["table_reading"],
    "symbols": ["formula/spelling", "formula/parsing", "formula/writing", "formula/reading"],
    "figure": ["figure_labels", "selfcheck/figure_history"],
    "example": ["value_forms", "scenarios", "call_rules", "selfcheck/examples"],
    "without": ["forbidden"],
}
"""The modules that a form needs if it, or its rules, has this field."""


def modules_needed(forms: Sequence[Form]) -> list[str]:
    """The paths within `checks`, without ".py", of the modules that these forms need, in the order to paste them."""
    fields = {field for form in forms for field in (*form, *form.get("rules", ()))}
    wanted = [module for field, modules in _BY_FIELD.items() if field in fields for module in modules]
    return list(dict.fromkeys([*_ALWAYS, *wanted, "selfcheck/self_checks"]))
