"""What every page of the manual names is there: commands, options, pages and headings."""

import re
import shlex

import click
import pytest
from building import PROJECT
from pages import PAGES, command_blocks, text_of

from psetkit.cli import psetkit


def anchors(path):
    text = re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_each_link_leads_to_a_page_and_a_heading(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        path = (PROJECT / page).parent / target if target else PROJECT / page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_that_is_named_exists(page):
    in_sentences = [shlex.split(each) for each in re.findall(r"`(psetkit [a-z][^`]*)`", text_of(page))]
    in_blocks = [command.words for block in command_blocks(page) for command in block]
    for _, name, *rest in (words for words in in_sentences + in_blocks if words[0] == "psetkit"):
        command = psetkit.get_command(click.Context(psetkit), name)
        assert command, name
        known = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in rest if word.startswith("--")} <= known, name
