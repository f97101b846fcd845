"""The nodes of a tree that grows best first: which leaf is next, and splitting it.

The grower and the forest differ only in how they find a leaf's offer, and in when they stop.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Integers
from onwing.learners.binning import FIRST_BIN, MISSING, Codes

LEAF = -1

# A heap of each leaf's best gain, negated, with its node.
Offers = list[tuple[float, int]]


class Nodes(NamedTuple):
    """Room for a tree. A leaf's ``column``, ``last_code`` and ``missing_left`` are the split that it offers.

    The tree sorts one or more bags of rows as it grows. A node's part of a bag is from ``start`` to
    ``stop``, which have shape (n_bags, n_nodes).
    """

    left: Integers
    column: Integers
    last_code: Integers
    missing_left: NDArray[np.bool_]
    start: Integers
    stop: Integers


@njit(cache=True, nogil=True)
def root_of(bags: tuple[Integers, ...], size: int) -> Nodes:
    """Return room for so many nodes, the first of which holds every row."""
    left, column, last_code = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    start, stop = np.zeros((len(bags), size), np.int64), np.zeros((len(bags), size), np.int64)
    left[:], last_code[:] = LEAF, FIRST_BIN
    for bag in range(len(bags)):
        stop[bag, 0] = len(bags[bag])
    return Nodes(left, column, last_code, np.zeros(size, np.bool_), start, stop)


@njit(cache=True, nogil=True, inline="always")
def rows_of(nodes: Nodes, node: int, bags: tuple[Integers, ...], bag: int) -> Integers:
    return bags[bag][nodes.start[bag, node] : nodes.stop[bag, node]]


@njit(cache=True, nogil=True)
def take_best(offers: Offers, tie: float) -> int:
    """Remove the highest offer and return its node: the earliest, of those within a factor ``tie`` of it."""
    best, passed = heapq.heappop(offers), offers[:0]
    highest = best[0]
    while offers and offers[0][0] * tie < highest:
        other = heapq.heappop(offers)
        if other[1] < best[1]:
            best, other = other, best
        passed.append(other)
    for other in passed:
        heapq.heappush(offers, other)
    return best[1]


@njit(cache=True, nogil=True, inline="always")
def goes_left(code: int, last_code: int, missing_left: bool) -> bool:
    return missing_left if code == MISSING else code <= last_code


@njit(cache=True, nogil=True)
def divide(nodes: Nodes, parent: int, child: int, codes: Codes, bags: tuple[Integers, ...]) -> None:
    """Make a leaf's split, into the node ``child`` and the next. Each side's rows keep their order."""
    column, last_code, missing_left = (
        nodes.column[parent],
        nodes.last_code[parent],
        nodes.missing_left[parent],
    )
    nodes.left[parent] = child
    for bag in range(len(bags)):
        rows = rows_of(nodes, parent, bags, bag)
        right = np.empty(len(rows), np.int64)
        lefts = rights = 0
        for row in rows:
            is_left = goes_left(codes[np.uint64(row), np.uint64(column)], last_code, missing_left)
            rows[np.uint64(lefts)] = right[np.uint64(rights)] = row
            lefts += is_left
            rights += not is_left
        for index in range(rights):
            rows[lefts + index] = right[index]
        start, stop = nodes.start[bag], nodes.stop[bag]
        start[child], stop[child + 1] = start[parent], stop[parent]
        stop[child] = start[child + 1] = start[parent] + lefts
