"""The labelled nodes, some of them hidden in each of several trials that are solved at once."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from sparsesop.kernel import lean_kernel
from sparsesop.linalg.products import Entries, entries_of

VALUES_AT_ONCE = 1 << 22


@lean_kernel
def _gather(
    arcs: Entries,
    number: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    indptr, indices, values = arcs
    for i in range(len(out)):
        for p in range(indptr[i], indptr[i + 1]):
            k = number[np.uintp(indices[p])]
            if k >= 0:
                for trial in range(out.shape[1]):
                    out[i, trial, codes[k]] += values[p] * weights[k, trial]


class Trials(NamedTuple):
    """Labelled nodes by position, their class numbers, and which of them each trial may see."""

    n: int  # nodes in the graph
    positions: np.ndarray
    codes: np.ndarray
    n_classes: int
    shown: np.ndarray  # (trials, labelled nodes)

    @classmethod
    def of(cls, n: int, positions: np.ndarray, codes: np.ndarray) -> "Trials":
        """Return the one trial that hides nothing."""
        return cls(n, positions, codes, int(codes.max()) + 1, np.ones((1, len(codes)), bool))

    @property
    def counts(self) -> np.ndarray:
        """The size of each class in each trial."""
        return np.array([np.bincount(self.codes[s], minlength=self.n_classes) for s in self.shown])

    def renumbered(self, rank: np.ndarray) -> "Trials":
        """Return the same trials in another numbering of the nodes."""
        return self._replace(positions=rank[self.positions])

    def folds(self, n_folds: int, seed: int) -> "Trials":
        """Return trials that each hide a stratified share. A class's only example is not hidden."""
        shuffled = np.random.default_rng(seed).permutation(len(self.codes))
        order = shuffled[np.argsort(self.codes[shuffled], kind="stable")]
        order = order[np.bincount(self.codes)[self.codes[order]] > 1]
        shown = np.ones((min(n_folds, len(order)), len(self.codes)), bool)
        shown[np.arange(len(order)) % n_folds, order] = False
        return self._replace(shown=shown)

    def batches(self, size: int) -> Iterator["Trials"]:
        """Yield the trials, `size` at a time."""
        for start in range(0, len(self.shown), size):
            yield self._replace(shown=self.shown[start : start + size])

    def indicator(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return Y, of shape (n, trials, classes), with each labelled node's weight."""
        y = np.zeros((self.n, len(self.shown), self.n_classes))
        y[self.positions, :, self.codes] = (self.shown * weights).T
        return y

    def gathered(self, matrix: csr_array, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return matrix @ Y, without forming Y."""
        number = np.full(self.n, -1, np.int32)
        number[self.positions] = np.arange(len(self.positions))
        out = np.zeros((self.n, len(self.shown), self.n_classes))
        by_label = np.ascontiguousarray((self.shown * weights).T)
        _gather(entries_of(matrix), number, self.codes, by_label, out)
        return out

    def clamp(self, values: np.ndarray) -> None:
        """Set the rows of the nodes that each trial sees to those of Y."""
        trial, node = np.nonzero(self.shown)
        values[self.positions[node], trial] = 0.0
        values[self.positions[node], trial, self.codes[node]] = 1.0

    def hidden(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the position, the trial and the class number of each hidden label."""
        trial, node = np.nonzero(~self.shown)
        return self.positions[node], trial, self.codes[node]


class Scorer(Protocol):
    """A way to score every node for every class."""

    def score(self, trials: Trials) -> np.ndarray:
        """Return an (n, trials, classes) array. Each node's best class has its highest score."""


def held_out_accuracy(scorer: Scorer, folds: Trials) -> float:
    """Return the share of hidden labels that a scorer recovers, or NaN if none is hidden."""
    right = []
    for batch in folds.batches(max(1, VALUES_AT_ONCE // (folds.n * folds.n_classes))):
        positions, trial, codes = batch.hidden()
        right.append(scorer.score(batch)[positions, trial].argmax(axis=1) == codes)
    return float(np.concatenate(right).mean()) if right else np.nan


def flat(values: np.ndarray) -> np.ndarray:
    """Return (n, trials, classes) values as one block of columns."""
    return values.reshape(len(values), -1)
