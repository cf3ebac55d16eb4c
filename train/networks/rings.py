"""Writing and reading a tape's rings: the formula, and a compiled form that is tested against it.

centres, gates   (steps, seats, 2, rings)       where and how much to write, and then to read
focus            (rings,)                       1 / the width of a write or a read, in cells
items            (steps, seats, width)          a step whose item is all zeros does nothing, and reads zeros
cells            (seats, rings, width, cells)
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import clear, copy
from trevite.common.types import Floats

WRITE, READ = range(2)
ZERO, ONE, FOUR = np.float32(0), np.float32(1), np.float32(4)
reordering_kernel = functools.partial(kernel, fastmath=True)  # sums may go in any order, so in vectors


def plain_scan(
    centres: Tensor, gates: Tensor, focus: Tensor, items: Tensor, cells: Tensor
) -> tuple[Tensor, Tensor]:
    """What each step reads, and the cells at the end."""
    count = cells.shape[3]
    away = torch.arange(count, device=cells.device) - centres[..., None]
    away = away - count * (away / count).round()  # the short way round
    bumps = (1 + (focus[:, None] * away) ** 2) ** -2
    weights = (gates * items.ne(0).any(2)[..., None, None])[..., None] * bumps / bumps.sum(4, keepdim=True)
    outputs = []
    for item, weight in zip(items[:, :, None, :, None], weights[..., None, :], strict=True):
        cells = cells + weight[:, WRITE] * (item - cells)
        outputs.append((weight[:, READ] * cells).sum((1, 3)))
    return torch.stack(outputs), cells


def scan(*arguments: Tensor) -> Any:
    """`plain_scan`, which spends most of its time on steps without an item."""
    compiled = arguments[0].device.type == "cpu" and not torch.compiler.is_exporting()
    return (_Compiled.apply if compiled else plain_scan)(*arguments)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        context.save_for_backward(*arguments)
        *given, cells = arguments
        arrays, cells = _arrays(given), cells.clone(memory_format=torch.contiguous_format)
        outputs, bumps = np.zeros_like(arrays[3]), np.empty((2, cells.shape[3]), np.float32)
        _forward(tuple(arrays), cells.numpy(), outputs, bumps)
        return torch.from_numpy(outputs), cells

    @staticmethod
    def backward(context: Any, *at_results: Tensor) -> Any:
        (*given, cells), (at_outputs, at_cells) = _arrays(context.saved_tensors), _arrays(at_results)
        slopes = *(np.zeros_like(each) for each in given[:3]), at_cells.copy()
        shapes = (len(at_outputs), *cells.shape[1:]), cells.shape[2], (2, cells.shape[3]), (2, cells.shape[3])
        rooms = tuple(np.empty(shape, np.float32) for shape in shapes)
        _backward(tuple(given), cells.copy(), at_outputs, slopes, rooms)
        return *map(torch.from_numpy, slopes[:3]), None, torch.from_numpy(slopes[3])


def _arrays(tensors: Any) -> list[Floats]:
    return [np.ascontiguousarray(each.detach().numpy()) for each in tensors]


@rule
def _has_item(item: Floats) -> bool:
    found = False
    for place in range(len(item)):
        found |= item[place] != 0
    return found


@rule
def _away(cell: int, centre: Any, count: int) -> Any:
    away, turn = np.float32(np.int32(cell)) - centre, np.float32(count)
    return away - turn * np.rint(away * (ONE / turn))


@rule
def _bumps(centres: Floats, focus: Any, bumps: Floats) -> None:
    """The write's and the read's share of each cell of one ring."""
    for use in range(2):
        bump, total = bumps[use], ZERO
        for cell in range(len(bump)):
            root = ONE / (ONE + (focus * _away(cell, centres[use], len(bump))) ** 2)
            bump[cell] = root * root
            total += root * root
        for cell in range(len(bump)):
            bump[cell] *= ONE / total


@reordering_kernel
def _forward(given: Any, cells: Floats, outputs: Floats, bumps: Floats) -> None:
    for seat in range(len(cells)):
        for step in range(len(outputs)):
            if _has_item(given[3][step, seat]):
                _step(given, step, seat, cells[seat], outputs[step, seat], bumps)


@rule
def _step(given: Any, step: int, seat: int, cells: Floats, output: Floats, bumps: Floats) -> None:
    centres, gates, focus, items = given
    for ring in range(len(cells)):
        _bumps(centres[step, seat, :, ring], focus[ring], bumps)
        write, read = gates[step, seat, WRITE, ring], gates[step, seat, READ, ring]
        for place in range(len(output)):
            row, item, total = cells[ring, place], items[step, seat, place], ZERO
            for cell in range(len(row)):
                row[cell] += write * bumps[WRITE, cell] * (item - row[cell])
                total += bumps[READ, cell] * row[cell]
            output[place] += read * total


@reordering_kernel
def _backward(given: Any, cells: Floats, at_outputs: Floats, slopes: Any, rooms: Any) -> None:
    """Each seat is played again, to keep its cells before each item, and then gone through from the end."""
    items, (history, output, bumps, at_bumps) = given[3], rooms
    for seat in range(len(cells)):
        own, done = cells[seat], 0
        for step in range(len(items)):
            if _has_item(items[step, seat]):
                copy(own, history[done])
                _step(given, step, seat, own, output, bumps)
                done += 1
        for step in range(len(items) - 1, -1, -1):
            if _has_item(items[step, seat]):
                done -= 1
                _step_back(given, step, seat, history[done], at_outputs[step, seat], slopes, bumps, at_bumps)


@rule
def _step_back(
    given: Any,
    step: int,
    seat: int,
    before: Floats,
    at_output: Floats,
    slopes: Any,
    bumps: Floats,
    at_bumps: Floats,
) -> None:
    (centres, gates, focus, items), (at_centres, at_gates, at_focus, at_cells) = given, slopes
    count = before.shape[2]
    for ring in range(len(before)):
        _bumps(centres[step, seat, :, ring], focus[ring], bumps)
        write, read = gates[step, seat, WRITE, ring], gates[step, seat, READ, ring]
        clear(at_bumps.flat)
        for place in range(len(at_output)):
            row, at_row = before[ring, place], at_cells[seat, ring, place]
            item, at_read = items[step, seat, place], at_output[place]
            for cell in range(count):
                share, change = write * bumps[WRITE, cell], item - row[cell]
                at_after = at_row[cell] + at_read * read * bumps[READ, cell]
                at_bumps[READ, cell] += at_read * (row[cell] + share * change)
                at_bumps[WRITE, cell] += at_after * change
                at_row[cell] = at_after * (ONE - share)
        for use in range(2):
            mean = to_centre = to_focus = ZERO
            for cell in range(count):
                mean += bumps[use, cell] * at_bumps[use, cell]
            centre, own = centres[step, seat, use, ring], focus[ring]
            for cell in range(count):
                away = _away(cell, centre, count)
                pull = bumps[use, cell] * (at_bumps[use, cell] - mean) * away / (ONE + (own * away) ** 2)
                to_centre, to_focus = to_centre + pull * own, to_focus - pull * away
            scale = FOUR * own * gates[step, seat, use, ring]
            at_gates[step, seat, use, ring], at_centres[step, seat, use, ring] = mean, scale * to_centre
            at_focus[ring] += scale * to_focus
