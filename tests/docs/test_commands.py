"""The commands that the pages name exist, and so do their options."""

import re

import click
import pytest

from testbed.cli import main
from tests.docs.pages import CHECKOUT, PAGES, blocks, each, inline


def mentions(page):
    lines = [part.content for part in inline(page, "code_inline")]
    for block in blocks(page, "sh", "console", ""):
        lines += block.text.replace("\\\n", " ").splitlines()
    for line in lines:
        if found := re.search(r"(?:^|\| |\$ |\$\()testbed (.*?)(?: [#|>]|\)|$)", line):
            yield found[1]


def unknown_words(line):
    context = main.make_context("testbed", [], resilient_parsing=True)
    for word in re.sub(r"[][]", "", line).split():
        command = context.command
        if word.startswith("-"):
            known = {
                name for p in command.get_params(context) for name in p.opts + p.secondary_opts
            }
            if word.partition("=")[0] not in known:
                yield word
        elif isinstance(command, click.Group) and word not in ("COMMAND", "..."):
            name, inner, _ = command.resolve_command(context, [word])
            if inner is None:
                yield word
                return
            context = click.Context(inner, context, name, resilient_parsing=True)


@each(page for page in PAGES if page.name != "extending.md")  # which adds a command
def test_commands_and_options_exist(page):
    assert not {line: words for line in mentions(page) if (words := list(unknown_words(line)))}


@pytest.mark.parametrize(
    ("line", "word"), [("run c.yaml [--job 2]", "--job"), ("topology draw t.gml", "draw")]
)
def test_a_slip_is_noticed(line, word):
    assert list(unknown_words(line)) == [word]


def test_the_reference_has_every_command():
    described = {line.split()[0] for line in mentions(CHECKOUT / "docs/cli.md")}
    assert set(main.commands) <= described
