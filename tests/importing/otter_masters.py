"""Build masters for `otter assign`."""

import yaml
from building import cell, code, text


def marker(words, **config):
    return cell("raw", f"# {words}\n{yaml.safe_dump(config) if config else ''}".strip())


def block(kind, *cells):
    return [marker(f"BEGIN {kind}"), *cells, marker(f"END {kind}")] if cells else []


def case(source, shows=None, **config):
    """A test cell as it is saved after a run."""
    header = f'""" # BEGIN TEST CONFIG\n{yaml.safe_dump(config)}""" # END TEST CONFIG\n' if config else ""
    result = {"output_type": "execute_result", "execution_count": 1, "metadata": {}, "data": {"text/plain": shows}}
    return code(header + source) | {"execution_count": 1, "outputs": [result] if shows else []}


def question(name, solution, *cases, prompt=(), **config):
    solution = [code(solution)] if isinstance(solution, str) else solution
    body = [*block("PROMPT", *prompt), *block("SOLUTION", *solution), *block("TESTS", *cases)]
    return [marker("BEGIN QUESTION", name=name, **config), text(f"Answer {name}."), *body, marker("END QUESTION")]
