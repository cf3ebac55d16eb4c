"""What can be told about a rule without running it. Only this module reads Python's bytecode.

A game declares nothing for the exact methods, and a house rule may do anything. So these questions are put to
the compiled functions themselves, which works in a notebook too, where there is no source to parse:

- Which fields of the table does a rule name? One that names `steps` makes every position depend on the time.
- Which does it assign? A house rule may keep a memory in a field that views leave out.
- Does it take random numbers from NumPy or Python? Those can be neither listed nor seeded.
- Does it throw a drawn card away unseen? Such a card need not be dealt, which saves a factor of 40.

Each answer errs on the safe side: at worst, an exact method is slower or refuses a table that it could take.
"""

import dis
import random
from collections.abc import Callable
from types import CodeType, FunctionType

import numpy as np

from trevite.common.compute.cache import functions_used, names_in

BOOKKEEPING = {"PUSH_NULL", "PRECALL", "EXTENDED_ARG"}  # instructions that differ between Python's versions


def names_and_strings(code: CodeType) -> set[str]:
    """The globals and attributes that `code` names, and its strings, since `table["steps"]` reads a field."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= names_and_strings(constant)
        elif isinstance(constant, str):
            names.add(constant)
    return names


def names_used(*functions: Callable[..., object]) -> set[str]:
    """The `names_and_strings` of `functions`, and of every function that they call."""
    return {name for function in functions_used(*functions) for name in names_and_strings(function.__code__)}


def globals_read(code: CodeType) -> set[str]:
    """By `code` and its inner functions. Unlike `names_in`, it does not take `table.lives` for `lives`."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(globals_read(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def attributes_assigned(*functions: Callable[..., object]) -> set[str]:
    """By `functions`, or by any function that they call."""
    steps = (step for function in functions_used(*functions) for step in dis.get_instructions(function))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def uses_a_library_generator(function: FunctionType) -> bool:
    """Whether `function` refers to `random` or `numpy.random`, or to one of their functions."""
    names = names_in(function.__code__)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in values:
        if value is random or value is np.random or (value is np and "random" in names):
            return True
        if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
            return True
    return False


def discards_result(code: CodeType, name: str) -> bool:
    """Whether the global `name` occurs in `code` only in statements of the form `name(table)`."""
    inner_code = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    if any(name in names_in(inner) for inner in inner_code):
        return False
    steps = [step for step in dis.get_instructions(code) if step.opname not in BOOKKEEPING]
    uses = [index for index, step in enumerate(steps) if (step.opname, step.argval) == ("LOAD_GLOBAL", name)]
    return bool(uses) and all(_is_call_statement(steps[use + 1 : use + 4]) for use in uses)


def _is_call_statement(steps: list[dis.Instruction]) -> bool:
    """Whether `steps` load one variable, call with that one argument, and drop the result."""
    if len(steps) < 3:
        return False
    load, call, drop = steps
    is_call = call.opname == "CALL" and call.arg == 1
    return load.opname.startswith("LOAD_FAST") and is_call and drop.opname == "POP_TOP"
