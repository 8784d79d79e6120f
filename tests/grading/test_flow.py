"""What a call changes in place."""

import pytest

from psetkit.grading.cells import Cell
from psetkit.grading.flow import Flow


@pytest.mark.parametrize(
    ("source", "altered"),
    [
        ("def f(a, b):\n    b.dropna(inplace=True)\nf(x, y)", "y"),
        ("def f(a, b):\n    a['k'] = b\n    return 1\nn = f(b=y, a=x['k'])", "x"),
        ("def f(a):\n    a *= 2\nfor _ in range(2):\n    f(x)", "x"),
        ("def f(a):\n    del a[0]\ndef g(b):\n    f(b)\ng(y)", "y"),
        ("def f():\n    global x\n    x = 2\n    y.clear()\nf()", "xy"),
        ("shuffle(x)", "x"),
        ("n = np.add(x, 1, out=y)", "y"),
        ("def f(a):\n    a = a.copy()\n    a.sort()\nf(x)", ""),
        ("def f(a):\n    a -= 1\n    return a\nn = f(x)", ""),
        ("def f(a):\n    x = []\n    x.append(a)\nf(y)", ""),
        ("def f(a):\n    a.sort()\nf = print\nf(x)", ""),
        ("def f(a):\n    a.sort()\ng = lambda: f(x)", ""),
        ("print(x, y)", ""),
    ],
)
def test_the_names_that_the_last_statement_alters(source, altered):
    assert Flow([Cell("cell", "code", source, 0)]).lines[-1].alters == set(altered)
