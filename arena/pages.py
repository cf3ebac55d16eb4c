"""HTML pages that need no other file, and in which users' text stays text."""

import base64
from importlib import resources
from importlib.metadata import version

from trevite.common.words import counted


def render_page(package: str, template: str, **values: object) -> str:
    """Fill in a Jinja template that lies in `package`. It gets `version`, `base64` and `counted`."""
    from jinja2 import Environment, StrictUndefined

    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["counted"] = counted
    source = resources.files(package).joinpath(template).read_text("utf-8")
    return templates.from_string(source).render(version=version("trevite"), **values)
