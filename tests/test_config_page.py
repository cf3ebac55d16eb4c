import json
import runpy
from pathlib import Path

import jsonschema_rs
import pytest

from trevite.configs import shipped
from trevite.train.config.document import read_document

GENERATOR = runpy.run_path(Path(__file__).parents[1] / "docs/generate_config.py")


def test_the_schema_and_the_reference_are_current():
    stale = [path.name for path, text in GENERATOR["files"]().items() if path.read_text() != text]
    assert stale == [], "run python docs/generate_config.py"


@pytest.mark.parametrize("name", shipped())
def test_the_schema_takes_a_shipped_config_and_refuses_a_misspelt_key(name):
    validator = jsonschema_rs.validator_for(json.loads(GENERATOR["SCHEMA"].read_text()))
    data = read_document(shipped()[name]).data
    assert validator.is_valid(data)
    assert not validator.is_valid(data | {"stesp": 1})
