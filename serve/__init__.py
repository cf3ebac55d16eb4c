"""Bots over standard input and HTTP, their export as JavaScript or ONNX, and the table in the browser.

These are used through the `trevite` command, so the package promises no names.
"""

__all__: list[str] = []
