"""Sphinx's settings for the manual. `make docs` builds it."""

import trevite

project = "trevite"
release = trevite.__version__
html_title = "trevite"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]
myst_heading_anchors = 4  # so that a link to a heading is checked

default_role = "code"  # docstrings mark code with single backticks, as Markdown does
add_module_names = False
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 90
autoclass_content = "both"
autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"

# What named tuples and Pydantic write by themselves, which says nothing about a class of ours.
BOILERPLATE = ("Alias for field number", "Create new instance of", "Create a new model by parsing")


def drop_boilerplate(app, what, name, member, options, lines):
    if lines and lines[0].startswith(BOILERPLATE):
        lines.clear()


def setup(app):
    app.connect("autodoc-process-docstring", drop_boilerplate)
