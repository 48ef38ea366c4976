"""The generated parts of the reference, and the declarations that they come from."""

import ast
import re
from collections import Counter

import click
import pytest

from codegen import commands_page, events_table, settings_page
from deskcraft.cli import main
from evaluations.analysis.dimensions import DIMENSIONS
from evaluations.analysis.report import TABLES
from evaluations.analysis.trial_groups import POOLS
from evaluations.protocol.events import KINDS


def commands(group=main):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


def test_every_variable_that_the_source_names_is_declared_once():
    declared = Counter(variable.name for variable in settings_page.declared())
    named = {
        name
        for path in settings_page.source_files()
        for name in settings_page.NAME.findall(path.read_text())
    }
    assert declared == dict.fromkeys(named, 1), "deskcraft/variables.py says how to declare one"


def test_only_a_described_assignment_declares_a_variable():
    source = """
A = number("DESKCRAFT_A", 4)
"The first."
B = text("DESKCRAFT_B") or hostname()
"The second. Default: the machine's name."
C = os.environ["DESKCRAFT_C"]
D = text("DESKCRAFT_D")
"""
    assert list(settings_page.declared_in(ast.parse(source))) == [
        ("DESKCRAFT_A", "`4`", "The first."),
        ("DESKCRAFT_B", "the machine's name", "The second."),
    ]


def test_the_pages_do_not_depend_on_the_environment(monkeypatch):
    before = commands_page.files() | settings_page.files()
    for variable in settings_page.declared():
        monkeypatch.setenv(variable.name, "77")
    monkeypatch.setenv("COLUMNS", "40")
    assert commands_page.files() | settings_page.files() == before


def test_every_command_and_option_has_help():
    options = [each for command in commands() for each in command.params]
    described = [*commands(), *(each for each in options if isinstance(each, click.Option))]
    assert [each.name for each in described if not each.help] == []


@pytest.mark.parametrize(
    ("name", "known"), [("by", DIMENSIONS), ("pools", POOLS), ("keys", TABLES)]
)
def test_the_reports_help_names_every_choice(name, known):
    (option,) = (each for each in main.commands["report"].params if each.name == name)
    assert set(known) <= set(re.findall(r"[\w-]+", option.help))


def test_every_kind_of_event_has_a_row_that_says_what_it_means():
    (page,) = events_table.files().values()
    for kind, model in KINDS.items():
        assert model.__doc__, f"Give {model.__name__} a docstring"
        assert re.search(rf"(?m)^\| `{kind}` \|.*{re.escape(model.__doc__[:20])}", page)
