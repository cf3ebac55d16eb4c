"""Plays at the table's routes as the page does."""

from fastapi.testclient import TestClient

from trevite.serve.table.app import table_app
from trevite.serve.table.house import House


def table_client(house=None, **options):
    return TestClient(table_app(house or House(seed=0), **options), base_url="http://127.0.0.1")


def first_answer(prompt):
    """The first legal choice, or no slap."""
    return (
        {"action": next(choice.action for choice in prompt.choices if choice.legal)} if prompt.choices else {}
    )


def acts_of(match, answer=first_answer):
    """Each act of a match, while its table still stands where the act ends."""
    act = match.advance()
    yield act
    while not act.over:
        act = match.answer(**answer(act.prompt)) if act.prompt else match.advance()
        yield act
