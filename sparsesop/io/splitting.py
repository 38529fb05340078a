"""Compiled cutting of a large text into lines and blank-separated words, 64 bytes at a time."""

from typing import Any

import numpy as np
from numpy import uint64

from sparsesop.bits import count_bits, lowest_bit
from sparsesop.io.words import exceeds, matches
from sparsesop.kernel import lean_kernel

_NEWLINE, _SPACE = b"\n "
_ONE, _LAST_BIT = uint64(1), uint64(63)


def split_words(utf8: np.ndarray, kind: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what `lines._split_words` does."""
    n_turns, n_lines = _count(utf8)
    turns, firsts = np.empty(n_turns + 64, kind), np.zeros(n_lines + 1, kind)
    initials = np.empty(n_lines, np.uint8)
    _split(utf8, turns, firsts, initials)
    return turns[:n_turns].reshape(-1, 2), firsts, initials


@lean_kernel
def _count(utf8: np.ndarray) -> tuple[int, int]:
    n_turns, n_lines, filled = 0, 0, uint64(0)
    for base in range(0, len(utf8) - 64, 64):
        carried, filled = filled >> _LAST_BIT, exceeds(utf8, base, _SPACE)
        n_turns += count_bits(filled ^ (filled << _ONE | carried))
        n_lines += count_bits(matches(utf8, base, _NEWLINE))
    return n_turns, n_lines


@lean_kernel
def _split(utf8: np.ndarray, turns: np.ndarray, firsts: np.ndarray, initials: np.ndarray) -> None:
    """Write the places where blanks turn to a word or back, and what each line starts with."""
    n_turns, line, filled = 0, 0, uint64(0)
    for base in range(0, len(utf8) - 64, 64):
        carried, filled = filled >> _LAST_BIT, exceeds(utf8, base, _SPACE)
        changes, newlines = filled ^ (filled << _ONE | carried), matches(utf8, base, _NEWLINE)
        left = changes
        for start in range(n_turns, n_turns + count_bits(changes), 8):
            for turn in range(8):  # writing too many costs less than a branch for each
                turns[uint64(start + turn)] = base + lowest_bit(left)
                left &= left - _ONE
        while newlines:
            stop = (n_turns + count_bits(changes & (newlines ^ (newlines - _ONE)))) >> 1
            first = firsts[uint64(line)]
            initials[uint64(line)] = utf8[uint64(turns[uint64(2 * first)])] if stop > first else 0
            line += 1
            firsts[uint64(line)] = stop
            newlines &= newlines - _ONE
        n_turns += count_bits(changes)
