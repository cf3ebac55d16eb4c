"""The errors that a game raises, and the field types of its options and views."""

from trevite.common.errors import Checked, FieldError, InputError, Real, Whole

__all__ = ["Checked", "FieldError", "InputError", "Real", "Whole"]
