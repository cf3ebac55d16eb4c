"""If one of these fails after an upgrade of Numba, adapt common/compute/numba_internals.py to it."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

from trevite.common.compute.jit import kernel, needs_compiling, rule

ROOT = Path(__file__).parents[2]
LIBRARY = "numba.core.codegen:JITCodeLibrary"
PRIVATE_NAMES = [
    f"{LIBRARY}._optimize_functions",
    f"{LIBRARY}._get_module_for_linking",
    f"{LIBRARY}.add_ir_module",
    f"{LIBRARY}.enable_object_caching",
    "numba.core.codegen:JITCPUCodegen.magic_tuple",
    "numba.core.codegen:JITCPUCodegen.set_env",
    "numba.core.compiler:Compiler.compile_extra",
    "numba.core.compiler:CompileResult._rebuild",
    "numba.core.compiler:CompileResult._reduce",
    "numba.core.compiler:CompileResult._find_referenced_environments",
    "numba.core.compiler:Flags.no_compile",
    "numba.core.codegen:JITCPUCodegen._function_pass_manager",
    "numba.np.linalg:ensure_blas",
    "numba.core.caching:NullCache.load_overload",
    "numba.core.caching:NullCache.save_overload",
    "numba.core.options:DefaultOptions._nrt",
    "numba.core.typing.templates:AbstractTemplate.get_impl_key",
    "numba.core.typing.templates:fold_arguments",
]
CALLER_AND_CALLEE = """
import numpy as np
from trevite.common.compute.jit import kernel, rule

@rule
def announce(number):
    print("from a rule:", number)

@kernel
def double(values):
    values[0] *= 2

@kernel
def quadruple(values):
    double(values)
    double(values)
    announce(values[0])

quadruple(np.array([3]))
print("loaded:", quadruple.stats.cache_hits.total(), "compiled:", len(double.signatures))
"""


@pytest.mark.parametrize("name", PRIVATE_NAMES)
def test_numba_still_has_the_private_name(name):
    assert pkgutil.resolve_name(name) is not None


def test_numba_still_keeps_a_kernels_cache_and_a_librarys_modules_where_we_look():
    assert hasattr(numba.njit(lambda: 0), "_cache")
    library = numba.core.registry.cpu_target.target_context.codegen().create_library("probe")
    assert {"_final_module", "_linking_libraries", "_finalized", "_codegen"} <= set(dir(library))
    assert hasattr(library._codegen, "_data_layout")


def test_no_other_module_uses_numbas_private_names_or_its_threads():
    private = re.compile(r"numba\.(core|cpython|np)\b|\b_nrt\b|\bprange\b|parallel=True")
    folders = "agents", "app", "arena", "common", "envs", "serve", "train"
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if private.search(path.read_text())] == ["numba_internals.py"]


@pytest.mark.slow
def test_a_stored_kernel_brings_the_kernels_that_it_calls_and_its_rules_can_print(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "program.py").write_text(CALLER_AND_CALLEE)
    command = [sys.executable, tmp_path / "program.py"]
    assert subprocess.check_output(command, text=True) == "from a rule: 12\nloaded: 0 compiled: 1\n"
    [callee] = tmp_path.rglob("double*.kernel")
    callee.unlink()
    assert subprocess.check_output(command, text=True) == "from a rule: 12\nloaded: 1 compiled: 0\n"


@rule
def scaled(number, factor=2):
    return number * factor


@rule
def scaled_twice(number):
    return scaled(scaled(number), factor=5)


def test_a_plain_numba_function_may_call_rules_with_defaults_and_keywords():
    assert numba.njit(lambda number: scaled_twice(number))(3) == 30


def test_a_stored_kernel_is_not_used_for_a_named_tuple_whose_fields_have_changed_places():
    def first_of(*names):
        pair = NamedTuple("Pair", [(name, int) for name in names])
        return kernel(lambda given: given.low)(pair(1, 2))

    assert (first_of("low", "high"), first_of("high", "low")) == (1, 2)


def test_a_kernel_compiled_after_an_array_changed_reads_the_new_one_and_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    costs = np.array([1])
    cost = rule(lambda: costs[0])
    old = kernel(lambda: cost())
    assert old() == 1
    costs[0] = 2
    assert kernel(lambda: 10 * cost() + old())() == 21
    assert len(list(tmp_path.rglob("*.kernel"))) == 1


def test_a_kernel_needs_compiling_until_it_is_stored_for_those_types(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    first, second = (kernel(lambda number: number + 17) for _ in range(2))
    assert needs_compiling(first, 1)
    first(1)
    assert [needs_compiling(first, 1), needs_compiling(second, 1), needs_compiling(second, 0.5)] == [0, 0, 1]


def test_a_kernel_that_cannot_be_typed_says_where_and_leaves_the_compiler_usable():
    @rule
    def faulty(values):
        return values.no_such_attribute

    with pytest.raises(numba.TypingError, match="no_such_attribute"):
        kernel(lambda values: faulty(values))(np.zeros(1))
    assert kernel(lambda number: scaled(number))(4) == 8
