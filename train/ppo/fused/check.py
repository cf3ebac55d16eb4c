"""Whether the torch code that the fused backend stands for is still the code that it was derived from.

A researcher who edits the loss must see that edit act. No numerical trial can rule an edit out, since a term
may act in rare positions alone. So the source itself is compared, less its comments, docstrings and types.
"""

import ast
import functools
import hashlib
import inspect
import textwrap
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType

from torch import Tensor

from trevite.train.networks import policy
from trevite.train.ppo import autograd, loss

#: After an edit, bring the kernels in line with it. `pytest tests/train/test_loss.py` compares the two
#: backends' gradients, and then gives the new checksum.
CHECKSUMS = {
    "train/ppo/loss.py": "826d802bbf68aba7",
    "train/ppo/autograd.py": "a6aaff209ffb6bba",
    "train/networks/policy.py": "63e75787636bced0",
    "SelfPlayPPO.loss": "9c6603b625da81fc",
}
IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}


def edited_source(loss_method: Callable[..., Tensor]) -> str | None:
    """The name of a source that is not as the fused backend knows it, or None.

    :param loss_method: `SelfPlayPPO.loss`
    """
    for name, checksum in source_checksums(loss_method).items():
        if checksum != CHECKSUMS[name]:
            return name
    # Another function may also have been put in place of one of these, as in a notebook.
    functions = [loss_method.__globals__["ppo_loss"], *filter(inspect.isroutine, vars(loss).values())]
    if not all(
        isinstance(function, FunctionType) and function.__globals__ is vars(loss) for function in functions
    ):
        return "a function of train/ppo/loss.py"
    if policy.SeatPolicy.outputs.__globals__ is not vars(policy):
        return "SeatPolicy.outputs"
    return None


def source_checksums(loss_method: Callable[..., Tensor]) -> dict[str, str]:
    """What `CHECKSUMS` would hold for the code as it is."""
    return dict(zip(CHECKSUMS, map(_checksum, (loss, autograd, policy, loss_method)), strict=True))


@functools.cache
def _checksum(code: ModuleType | FunctionType) -> str:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return "unreadable"
    return hashlib.sha256(" ".join(_words(tree)).encode()).hexdigest()[:16]


def _words(node: object) -> Iterator[str]:
    """As `ast.dump`, but the same under every version of Python."""
    if isinstance(node, ast.JoinedStr) or _is_docstring(node):  # versions parse f-strings differently
        return
    if isinstance(node, list):
        for item in node:
            yield from _words(item)
    elif isinstance(node, ast.AST):
        yield f"{type(node).__name__}("
        for name, value in ast.iter_fields(node):
            if name not in IGNORED_FIELDS and value not in (None, []):
                yield name
                yield from _words(value)
        yield ")"
    else:
        yield repr(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
