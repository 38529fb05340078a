"""How well found clusters agree with known ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsesop.arguments import whole_number
from sparsesop.cliques.matrix import CliqueMatrix


def best_match_f1(
    found: Iterable[Iterable[Any]], known: Iterable[Iterable[Any]], *, smallest: int = 3
) -> float:
    """Score each set by its best F1 on the other side, and average the two sides' means.

    Sets of fewer than `smallest` nodes are left out. If a side then has none, the score is 0.

    >>> best_match_f1([["a", "b", "c"]], [["a", "b", "c", "d", "e"]])
    0.75
    """
    smallest, found = whole_number("smallest", smallest, 1), list(found)
    both = CliqueMatrix.from_sets([*found, *known])
    large = np.flatnonzero(both.sizes >= smallest)
    these, those = large[large < len(found)], large[large >= len(found)]
    if not (len(these) and len(those)):
        return 0.0
    f1 = (both.matrix[:, these].T @ both.matrix[:, those]).tocoo().astype(np.float64)
    f1.data *= 2 / (both.sizes[these][f1.row] + both.sizes[those][f1.col])
    return float(f1.max(axis=0).mean() + f1.max(axis=1).mean()) / 2
