"""Every attribute of an object as plain arrays, and back, without pickle.

The attributes are walked as a tree of JSON nodes, whose arrays go into one block of bytes. On restoring, an
object that the constructor made is changed in place, so that closures and optimisers still refer to it. Any
other is made afresh, from a class that is already imported and without calling it.
"""

import collections
import enum
import functools
import json
import random
import sys
import types
from collections.abc import Collection, Iterator, Mapping, MutableMapping, MutableSequence, MutableSet
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.train.rollout.collector import RolloutCollector

Node = Json | str | float | int | bool | None
Bytes = NDArray[np.uint8]
PRIMITIVES = (str, float, int, bool, type(None))
CONTAINERS = (list, set, collections.deque, collections.OrderedDict, dict)  # a subclass before its base
# Other objects that are written in C are taken never to change, but these do.
CHANGING = (Iterator, MutableSequence, MutableMapping, MutableSet, tuple, np.random.BitGenerator)


class CapturedState(NamedTuple):
    tree: Bytes  # JSON
    data: Bytes  # the content of every array and tensor


class StateCapture:
    """Saves and restores the attributes of `owner`, whose constructor has just returned.

    :param skipped: names of attributes to leave alone
    :param shared: objects that are saved elsewhere or never change, by a name for each
    """

    def __init__(self, owner: object, skipped: Collection[str], shared: Mapping[str, object]) -> None:
        self._owner = owner
        self._skipped = skipped
        self._originals: dict[str, object] = {}  # what the constructor made, by its path from `owner`
        self._shared = dict(shared)
        _Encoder(self._originals, self._shared, constructing=True).attributes(owner, "self", skipped)

    def share(self, name: str, value: object) -> None:
        """Add to the `shared` objects."""
        self._shared[name] = value

    def save(self) -> CapturedState:
        encoder = _Encoder(self._originals, self._shared, constructing=False)
        tree = json.dumps(encoder.attributes(self._owner, "self", self._skipped))
        return CapturedState(np.frombuffer(tree.encode(), np.uint8), np.frombuffer(encoder.data, np.uint8))

    def restore(self, state: CapturedState) -> None:
        """Raises `KeyError`, `TypeError` or `ValueError` if `state` was taken from another class."""
        decoder = _Decoder(self._originals, self._shared, state.data)
        decoder.set_attributes(self._owner, json.loads(state.tree.tobytes()))


class _Encoder:
    """One walk. While `constructing`, it fills `originals` and copies no data."""

    def __init__(
        self, originals: dict[str, object], shared: Mapping[str, object], constructing: bool
    ) -> None:
        self.data = bytearray()
        self._originals = originals
        self._constructing = constructing
        self._original_paths = {id(value): path for path, value in originals.items()}
        self._shared_names = {id(value): name for name, value in shared.items()}
        self._numbers: dict[int, int] = {}  # of the objects met so far, by their id
        self._met: list[object] = []  # keeps those ids from being used again

    def attributes(self, owner: object, path: str, skipped: Collection[str] = ()) -> Json:
        return {
            name: self.encode(value, f"{path}.{name}")
            for name, value in _attributes_of(owner)
            if name not in skipped
        }

    def encode(self, value: Any, path: str) -> Node:
        if type(value) in PRIMITIVES:
            return value  # type: ignore[no-any-return]
        if id(value) in self._shared_names:
            return {"kind": "shared", "name": self._shared_names[id(value)]}
        if (node := self._immutable(value, path)) is not None:
            return node
        if id(value) in self._numbers:
            return {"kind": "again", "number": self._numbers[id(value)]}
        self._numbers[id(value)] = len(self._met)
        self._met.append(value)
        if self._constructing:
            self._originals[path] = value
            self._original_paths[id(value)] = path
        node = self._mutable(value, path)
        if id(value) in self._original_paths:
            node["original"] = self._original_paths[id(value)]
        return node

    def _immutable(self, value: Any, path: str) -> Json | None:
        if isinstance(value, np.generic):
            return {"kind": "scalar", "array": self._array(np.asarray(value))}
        if isinstance(value, bytes):
            return {"kind": "bytes", "array": self._array(np.frombuffer(value, np.uint8))}
        if isinstance(value, Spec):
            seen = {"observation": value.observation, "slots": value.slots}
            return {"kind": "spec", "table": value.keywords, "seen": seen}
        if isinstance(value, enum.Enum) and (name := _importable_name(type(value))):
            return {"kind": "named", "name": f"{name}.{value.name}"}
        is_code = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType)
        if is_code and (name := _importable_name(value)):
            return {"kind": "named", "name": name}
        if isinstance(value, tuple | frozenset) and (name := _importable_name(type(value))):
            return {"kind": "tuple", "class": name, "items": self._items(value, path)}
        return None

    def _mutable(self, value: Any, path: str) -> Json:
        is_original = id(value) in self._original_paths
        if isinstance(value, torch.Tensor):
            return self._tensor(value, path)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"kind": "array", "array": self._array(value)}
        if isinstance(value, np.ndarray):
            return {"kind": "objects", "shape": value.shape, "items": self._items(value.flat, path)}
        name = _importable_name(type(value))
        if isinstance(value, CONTAINERS) and (is_original or name):
            return self._container(value, path) | {"class": name, "attributes": self.attributes(value, path)}
        if isinstance(value, np.random.Generator | np.random.RandomState | random.Random | torch.Generator):
            state = self.encode(_generator_state(value), f"{path}.state")
            return {"kind": "generator", "class": name, "state": state}
        if isinstance(value, RolloutCollector) and is_original:
            return {"kind": "collector", "state": self.encode(value.state(), f"{path}.state")}
        if _is_plain_object(value) and (is_original or name):
            return {"kind": "object", "class": name, "attributes": self.attributes(value, path)}
        if is_original and not isinstance(value, CHANGING):
            return {"kind": "unchanged"}  # such as a closure, a path or a device
        where = path.replace("._modules['", ".").replace("']", "").replace("['", ".")
        raise InputError(
            f"a checkpoint cannot hold {where}, a {type(value).__qualname__}. Keep state in tensors, arrays, "
            "numbers, containers and objects of top-level classes, and make all else in __init__; or list "
            "the attribute in unsaved_attributes"
        )

    def _items(self, values: Any, path: str) -> list[Node]:
        return [self.encode(item, f"{path}[{index}]") for index, item in enumerate(values)]

    def _container(self, container: Collection[object], path: str) -> Json:
        if not isinstance(container, dict):
            limit = getattr(container, "maxlen", None)
            return {"kind": "sequence", "limit": limit, "items": self._items(container, path)}
        factory = self.encode(getattr(container, "default_factory", None), f"{path}.default_factory")
        items = []
        for index, (key, value) in enumerate(container.items()):
            label = repr(key) if isinstance(key, str) else index
            items.append([self.encode(key, f"{path}.keys[{index}]"), self.encode(value, f"{path}[{label}]")])
        return {"kind": "mapping", "factory": factory, "items": items}

    def _tensor(self, tensor: torch.Tensor, path: str) -> Json:
        content = tensor.detach().cpu().contiguous().flatten().view(torch.uint8)  # NumPy has no bfloat16
        return {
            "kind": "tensor",
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "shape": list(tensor.shape),
            "device": str(tensor.device),
            "array": self._array(content.numpy()),
            "is_parameter": isinstance(tensor, torch.nn.Parameter),
            "requires_grad": tensor.requires_grad and tensor.is_leaf,
            "grad": self.encode(tensor.grad if tensor.is_leaf else None, f"{path}.grad"),
        }

    def _array(self, values: NDArray[Any]) -> Json:
        start = len(self.data)
        if not self._constructing:
            self.data += values.tobytes()
        return {"dtype": dtype_to_descr(values.dtype), "shape": values.shape, "span": [start, len(self.data)]}


class _Decoder:
    """It meets the objects in the order in which `_Encoder` numbered them."""

    def __init__(self, originals: Mapping[str, object], shared: Mapping[str, object], data: Bytes) -> None:
        self._originals = originals
        self._shared = shared
        self._data = data
        self._met: list[object] = []

    def set_attributes(self, owner: object, attributes: Json) -> None:
        for name, node in attributes.items():
            object.__setattr__(owner, name, self.decode(node))

    def decode(self, node: Node) -> Any:
        if not isinstance(node, dict):
            return node
        match node["kind"]:
            case "shared":
                return self._shared[node["name"]]
            case "again":
                return self._met[node["number"]]
            case "scalar":
                return self._array(node["array"])[()]
            case "bytes":
                return self._array(node["array"]).tobytes()
            case "spec":
                seen = node["seen"]
                return Spec.of(**node["table"]).observed(seen["observation"]).with_slots(seen["slots"])
            case "named":
                return _imported(node["name"])
            case "tuple":
                return _tuple_of(_imported(node["class"]), [self.decode(item) for item in node["items"]])
        value = self._originals[node["original"]] if "original" in node else self._blank(node)
        self._met.append(value)
        self._fill(value, node)
        return value

    def _blank(self, node: Json) -> object:
        """An object for `_fill`, where the constructor made none."""
        match node["kind"]:
            case "tensor":
                tensor = torch.empty(0, dtype=getattr(torch, node["dtype"]), device=node["device"])
                return torch.nn.Parameter(tensor, requires_grad=False) if node["is_parameter"] else tensor
            case "array":
                return np.empty_like(self._array(node["array"]))
            case "objects":
                return np.empty(node["shape"], object)
        kind = _imported(node["class"])
        if issubclass(kind, CONTAINERS):
            base: Any = _base_of(kind)
            container = base.__new__(kind)
            if node.get("limit") is not None:
                collections.deque.__init__(container, maxlen=node["limit"])
            return container
        if kind is np.random.Generator:
            return np.random.default_rng()
        if kind in (np.random.RandomState, random.Random, torch.Generator):
            return kind()
        return types.SimpleNamespace() if kind is types.SimpleNamespace else object.__new__(kind)

    def _fill(self, value: Any, node: Json) -> None:
        match node["kind"]:
            case "tensor":
                self._fill_tensor(value, node)
            case "array" if value.flags.writeable:
                value[...] = self._array(node["array"]).reshape(value.shape)
            case "objects":
                for index, item in zip(np.ndindex(value.shape), node["items"], strict=True):
                    value[index] = self.decode(item)
            case "sequence" | "mapping":
                self._fill_container(value, node)
            case "generator":
                _set_generator_state(value, self.decode(node["state"]))
            case "collector":
                value.restore(self.decode(node["state"]))
            case "object":
                self.set_attributes(value, node["attributes"])

    def _fill_container(self, container: Any, node: Json) -> None:
        """By the methods of the built-in class, since a subclass's may count or drop items."""
        base = _base_of(type(container))
        base.clear(container)
        if node["kind"] == "mapping":
            if (factory := self.decode(node["factory"])) is not None:
                container.default_factory = factory
            for key, item in node["items"]:
                base.__setitem__(container, self.decode(key), self.decode(item))
        else:
            add_all = set.update if base is set else base.extend
            add_all(container, [self.decode(item) for item in node["items"]])
        self.set_attributes(container, node.get("attributes", {}))

    def _fill_tensor(self, tensor: torch.Tensor, node: Json) -> None:
        saved = torch.empty(node["shape"], dtype=getattr(torch, node["dtype"]))
        saved.flatten().view(torch.uint8).numpy()[:] = self._array(node["array"])
        if tensor.shape == saved.shape and tensor.dtype == saved.dtype and tensor.is_contiguous():
            tensor.detach().copy_(saved)  # views of it stay views
        else:
            tensor.data = saved.to(tensor.device)
        if tensor.is_leaf:
            tensor.requires_grad_(node["requires_grad"])
            tensor.grad = self.decode(node["grad"])

    def _array(self, node: Json) -> NDArray[Any]:
        start, end = node["span"]
        described = node["dtype"]
        if not isinstance(described, str):  # the fields of a record, which JSON has turned into lists
            described = [tuple(field) for field in described]
        dtype = descr_to_dtype(described)
        return np.frombuffer(self._data[start:end], dtype).reshape(node["shape"])


def _base_of(kind: type) -> type[Any]:
    return next(base for base in CONTAINERS if issubclass(kind, base))


def _is_plain_object(value: object) -> bool:
    """Whether all its state is in its attributes, which does not hold for classes that are written in C."""
    kind = type(value)
    if kind is types.SimpleNamespace:
        return True
    has_attributes = hasattr(value, "__dict__") or hasattr(kind, "__slots__")
    return has_attributes and kind.__new__ is object.__new__ and not kind.__module__.startswith("pydantic")


def _attributes_of(owner: object) -> Iterator[tuple[str, object]]:
    kind = type(owner)
    for name, value in getattr(owner, "__dict__", {}).items():
        cached = getattr(kind, name, None)
        # What our own classes cache, such as compiled loops, they work out again.
        if not (
            isinstance(cached, functools.cached_property) and cached.func.__module__.startswith("trevite.")
        ):
            yield name, value
    for base in kind.__mro__:
        if "__slots__" not in vars(base):
            continue
        for name, slot in vars(base).items():
            is_slot = isinstance(slot, types.MemberDescriptorType) and name != "__dict__"
            if is_slot and hasattr(owner, name):
                yield name, getattr(owner, name)


def _importable_name(code: Any) -> str | None:
    """`module:name` for a class or function that can be found by it."""
    for attribute in "__qualname__", "__name__":
        name = f"{code.__module__}:{getattr(code, attribute)}"
        try:
            if _imported(name) is code:
                return name
        except KeyError:
            continue
    return None


def _imported(name: str) -> Any:
    """It imports nothing, so a checkpoint cannot make code run."""
    module, _, path = name.partition(":")
    try:
        return functools.reduce(getattr, path.split("."), sys.modules[module])
    except AttributeError:
        raise KeyError(name) from None


def _tuple_of(kind: type[Any], items: list[Any]) -> object:
    if kind in (tuple, frozenset, torch.Size):
        return kind(items)
    return tuple.__new__(kind, items)  # a named tuple, without calling its class


def _generator_state(generator: Any) -> object:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_generator_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)
