"""The example in docs/api.md, run as it stands."""

import re

from building import PROJECT, Scratch, write

from psetkit import Course, workflows
from psetkit.demo.term import write_download


def test_the_example_runs_a_homework_from_another_folder(tmp_path):
    example = re.search(r"```python\n(.*?)```", (PROJECT / "docs/api.md").read_text(), re.DOTALL)[1]
    workflows.new_course(tmp_path / "bayes", blank=True)
    write(tmp_path / "class.csv", "id\nsone\nsimulated01\n")
    write_download(tmp_path / "download.zip", Course.open(tmp_path / "bayes"), "coins", 1)
    printed = Scratch(tmp_path).command("python", "-c", example.replace("hw3", "coins"))
    assert "simulated01 unmarked None []" in printed
    assert (tmp_path / "bayes/coins-csv.csv").exists() and (tmp_path / "bayes/coins-report.html").exists()
