"""Integer options read their numbers as a config does."""

import inspect
from typing import get_args

import pytest
from cli import trevite

from trevite.cli import build
from trevite.cli.options import parse_whole_number

EVAL = ("eval", "random", "--game", "stop", "--players", "3", "--json")


@pytest.mark.parametrize("typed", ["200", "2e2", "2E+2", "0.2e3", ".2e3", "2_00", "200.0"])
def test_a_count_may_be_written_as_in_a_config(typed):
    assert trevite(*EVAL, "--games", typed).json["games"] == 200


@pytest.mark.parametrize("typed", ["2.5", "1e-3", "2,000", "2.000", "1e999", ".nan", "true", "many", "[", ""])
def test_what_is_no_whole_number_is_refused(typed):
    outcome = trevite(*EVAL, "--games", typed)
    assert outcome.status == 2
    assert "must be a whole number" in outcome.err


def test_a_large_seed_loses_no_digit():
    assert parse_whole_number(str(2**63 - 1)) == 2**63 - 1


def test_every_integer_option_of_every_command_reads_its_number_so():
    parsers = {}
    for command in build().registered_commands:
        for name, parameter in inspect.signature(command.callback).parameters.items():
            kind, *options = get_args(parameter.annotation) or [parameter.annotation]
            if "int" in str(kind):
                parsers[command.name, name] = options[0].parser
    assert {("eval", "games"), ("exploit", "steps"), ("bench", "players")} <= parsers.keys()
    assert set(parsers.values()) == {parse_whole_number}
