"""Every use of a name that Numba does not promise to keep. No other module imports from `numba.core`.

They serve three ends: compiling rules without machine code of their own, a disk cache of our own, and
intrinsics. After an upgrade of Numba, `tests/common/test_numba_internals.py` names the one that has changed.
"""

import dataclasses
import functools
import importlib.util
import inspect
import pickle
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numba
from numba import types
from numba.core import caching, codegen, compiler, registry, serialize
from numba.core.cgutils import (
    alloca_once_value,
    for_range,
    get_or_insert_function,
    raw_memcpy,
    unpack_tuple,
    voidptr_t,
)
from numba.core.codegen import get_host_cpu_features
from numba.core.event import Listener
from numba.core.event import register as register_listener
from numba.core.typing import templates
from numba.extending import lower_builtin

__all__ = [
    "Listener",
    "alloca_once_value",
    "for_range",
    "get_host_cpu_features",
    "get_or_insert_function",
    "raw_memcpy",
    "register_listener",
    "unpack_tuple",
    "voidptr_t",
]

# Numba and llvmlite have no type annotations. These say what is meant.
NumbaType = Any
Context = Any  # Numba's target context, which emits code for its types
Builder = Any  # an llvmlite IRBuilder
Value = Any  # an LLVM value
CompileResult = Any
Intrinsic = tuple[Any, Callable[..., Value]]  # its signature, and the function that emits its code
Body = Callable[..., object] | None  # of a rule. None compiles to no code

# Without reference counts (`_nrt`), taking a row of an array costs nothing, and nothing can be allocated.
# Nothing here is called from C, and the wrapper for that would take a fifth of the time to compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_RULE_OPTIONS = {**_OPTIONS, "nopython": True, "forceinline": True, "no_cpython_wrapper": True}
# The last two would otherwise be inherited from whichever function happened to call the kernel first.
_KERNEL_OPTIONS = {**_OPTIONS, "nogil": True, "forceinline": False, "fastmath": False}
_LAYOUT_VERSION = 3  # of what is stored, and of how it is compiled


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The LLVM code of one function, for one set of argument types.

    Numba optimises every function and turns it into machine code, and then does both again within each of
    its callers. Here that is done once: for a kernel, with the rules that it inlines.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # the passes wait until a kernel is linked


class _RuleLibrary(_Library):
    """Holds its code as Numba emitted it, until a kernel takes it in."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self._unparsed: list[object] = []

    def add_ir_module(self, module: object) -> None:
        self._unparsed.append(module)

    def finalize(self) -> None:
        self._finalized = True

    def own_module(self) -> Any:
        """This rule's code, without that of the functions that it calls."""
        self._finalized = False
        while self._unparsed:
            super().add_ir_module(self._unparsed.pop(0))
        self._finalized = True
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """This rule's code with all that it calls, for a plain `numba.njit` function that calls it."""
        module = self.own_module().clone()
        _link_callees(self, module)
        return module


class _KernelLibrary(_Library):
    """Takes in the code of its rules. It calls other kernels by their symbols, and shares their code."""

    def finalize(self) -> None:
        self.called_kernels = _link_callees(self, self._final_module)
        self._linking_libraries: list[object] = []
        for function in self._final_module.functions:
            # Rules that are simplified before they are inlined make a kernel some 5% quicker.
            if function.linkage.name == "linkonce_odr":
                _simplify(function, self._codegen)
        super().finalize()


def _simplify(function: Any, generator: Any) -> None:
    """Run LLVM's passes for one function."""
    passes, builder = generator._function_pass_manager()
    passes.run(function, builder)


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., object]) -> CompileResult:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


@dataclasses.dataclass(frozen=True)
class _StoredKernel:
    """A compiled kernel as it goes to disk, with the kernels whose symbols it calls."""

    symbol: str
    pickled_result: bytes
    callees: tuple["_StoredKernel", ...]


_compiled_rules: dict[object, CompileResult] = {}
_kernels_by_symbol: dict[str, CompileResult] = {}
_stored_forms: dict[object, _StoredKernel] = {}  # by library
_dispatchers: list[object] = []  # a freed one would withdraw a result that others with the same code share


def _link_callees(library: _Library, module: Any) -> tuple[_StoredKernel, ...]:
    """Link all that `library` calls into `module`, except the stored kernels, which it returns."""
    callees_first: dict[Any, None] = {}

    def visit(caller: _Library) -> None:
        for callee in caller._linking_libraries:
            if isinstance(callee, _RuleLibrary) and callee not in callees_first:
                visit(callee)
            callees_first.setdefault(callee)

    visit(library)
    called_kernels: list[_StoredKernel] = []
    for callee in reversed(callees_first):  # the linker drops a function that nothing has called yet
        if callee in _stored_forms:
            called_kernels.append(_stored_forms[callee])
        elif isinstance(callee, _RuleLibrary):
            module.link_in(callee.own_module(), preserve=True)
        else:
            module.link_in(callee._get_module_for_linking(), preserve=True)
    return tuple(called_kernels)


def _compile_rule(body: Callable[..., object], argument_types: tuple[NumbaType, ...]) -> CompileResult:
    """Compile `body` once for these types, whichever kernels and rules call it."""
    target = registry.cpu_target
    flags = compiler.Flags()
    target.options.parse_as_flags(flags, _RULE_OPTIONS)  # this inherits the caller's `fastmath`
    flags.no_compile = True
    key = body, argument_types, frozenset(flags.fastmath.flags)
    if key not in _compiled_rules:
        context = target.target_context
        library = _RuleLibrary(context.codegen(), body.__qualname__)
        result = compiler.compile_extra(
            target.typing_context, context, body, argument_types, None, flags, {}, library
        )
        context.insert_user_function(result.fndesc, result.fndesc, [library])
        _compiled_rules[key] = result
    return _compiled_rules[key]


def forget_rules() -> None:
    """Have each rule compiled again, with its constants as they are now, when a kernel next needs it."""
    _compiled_rules.clear()


def _skipped_call() -> None:
    """The key of a call that compiles to no code."""


@lower_builtin(_skipped_call, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _emit_nothing(context: Context, *_: object) -> Value:
    return context.get_dummy_value()


def register_rule(function: Callable[..., object], choose_body: Callable[..., Body]) -> None:
    """Let compiled code call `function`. It runs the body that `choose_body` gives for the arguments' types.

    This is `numba.extending.overload` with `forceinline`, less the work that `_Library` saves.
    """

    class RuleTemplate(templates.AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, args: tuple[NumbaType, ...], kwargs: Mapping[str, NumbaType]) -> Any:
            """Numba's typing hook: compile the rule for these argument types, and return its signature."""
            body = choose_body(*args, **kwargs)
            parameters = inspect.signature(body or function)
            argument_types = templates.fold_arguments(
                parameters,
                args,
                kwargs,
                normal_handler=lambda index, parameter, given: given,
                default_handler=lambda index, parameter, default: types.Omitted(default),
                stararg_handler=lambda index, parameter, given: types.StarArgTuple(given),
            )
            if body is None:
                self.implementation = _skipped_call
                return templates.signature(types.none, *argument_types).replace(pysig=parameters)
            result = _compile_rule(body, tuple(argument_types))
            self.implementation = result.fndesc
            return result.signature.replace(pysig=parameters)

        def get_impl_key(self, signature: object) -> object:
            return self.implementation

    templates.builtin_registry.register_global(function, types.Function(RuleTemplate))


@dataclasses.dataclass(frozen=True)
class Target:
    """What a kernel is compiled for."""

    argument_types: tuple[NumbaType, ...]
    compiler: object  # the processor, and the options that are set here


class KernelStore(Protocol):
    """Keeps the compiled forms of one kernel, as bytes."""

    def load(self, target: Target) -> bytes | None: ...

    def save(self, target: Target, data: bytes) -> None: ...


def _target(argument_types: tuple[NumbaType, ...]) -> Target:
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    return Target(argument_types, (processor, _KERNEL_OPTIONS, _RULE_OPTIONS, _LAYOUT_VERSION))


def _remember(result: CompileResult, stored: _StoredKernel) -> None:
    _kernels_by_symbol[stored.symbol] = result._replace(metadata=None)  # as a result from disk is
    _stored_forms[result.library] = stored


def _load(stored: _StoredKernel, context: Context) -> CompileResult:
    if stored.symbol not in _kernels_by_symbol:
        for callee in stored.callees:
            _load(callee, context)
        _remember(compiler.CompileResult._rebuild(context, *pickle.loads(stored.pickled_result)), stored)
    return _kernels_by_symbol[stored.symbol]


@functools.cache
def _import_array_functions() -> None:
    """Import a module that every compilation needs, less the 0.2 s that it spends on looking for BLAS.

    Its answer stays the same, and a function that needs BLAS still imports it then.
    """
    if importlib.util.find_spec("scipy") is None:
        return
    linalg: Any = importlib.import_module("numba.np.linalg")
    ensure_blas = linalg.ensure_blas
    linalg.ensure_blas = lambda: None
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = ensure_blas


class _StoreAsCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, store: KernelStore) -> None:
        self.store = store

    def load_overload(self, argument_types: tuple[NumbaType, ...], context: Context) -> CompileResult | None:
        data = self.store.load(_target(argument_types))
        if data is None:
            _import_array_functions()
            return None
        try:
            result = _load(pickle.loads(data), context)
        except Exception:  # such as a class in the signature that has since moved
            return None
        # A class that was made within a function comes back as another class of the same name.
        return result if tuple(result.signature.args) == tuple(argument_types) else None

    def save_overload(self, argument_types: tuple[NumbaType, ...], result: CompileResult) -> None:
        for environment in result._find_referenced_environments():  # the constants of a `print` in a rule
            result.codegen.set_env(environment.env_name, environment)
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        try:
            pickled_result = serialize.dumps(result._reduce())
        except Exception:  # a constant that cannot be pickled
            return
        stored = _StoredKernel(result.fndesc.mangled_name, pickled_result, result.library.called_kernels)
        _remember(result, stored)
        self.store.save(_target(argument_types), pickle.dumps(stored))


def make_kernel(function: Callable[..., object], store: KernelStore, options: Mapping[str, object]) -> Any:
    """`numba.njit` of `function`, which keeps its compiled forms in `store` and not in Numba's own cache."""
    dispatcher = numba.njit(pipeline_class=_KernelCompiler, **{**_KERNEL_OPTIONS, **options})(function)
    dispatcher._cache = _StoreAsCache(store)
    _dispatchers.append(dispatcher)
    return dispatcher


def is_at_hand(dispatcher: Any, argument_types: tuple[NumbaType, ...]) -> bool:
    """Whether a kernel has been compiled for these types, in this process or into its store."""
    if argument_types in dispatcher.overloads:
        return True
    return dispatcher._cache.store.load(_target(argument_types)) is not None


def array_parts(context: Context, builder: Builder, array_type: NumbaType, array: Value = None) -> Any:
    """For an intrinsic: an array's `data`, `shape`, `nitems` and `itemsize`. Without `array`, blank ones."""
    return context.make_array(array_type)(context, builder, array)


def matrix_over(
    context: Context, builder: Builder, matrix_type: NumbaType, flat: Any, rows: Value, columns: Value
) -> Value:
    """For an intrinsic: a C-contiguous matrix over the memory of the `array_parts` in `flat`."""
    matrix = array_parts(context, builder, matrix_type)
    context.populate_array(
        matrix,
        data=flat.data,
        shape=[rows, columns],
        strides=[builder.mul(columns, flat.itemsize), flat.itemsize],
        itemsize=flat.itemsize,
        meminfo=None,
    )
    return matrix._getvalue()
