"""Sets of nodes in two flat arrays: the form in which kernels read and write columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from sparsesop.orders import stable_order
from sparsesop.spans import spans


class NodeSets(NamedTuple):
    """Set c is ``members[indptr[c]:indptr[c + 1]]``; the types are int64 and int32."""

    indptr: np.ndarray
    members: np.ndarray

    @classmethod
    def of_sizes(cls, sizes: np.ndarray, members: np.ndarray) -> "NodeSets":
        """Cut `members` into consecutive sets."""
        indptr = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=indptr[1:])
        return cls(indptr, np.array(members, np.int32))

    @classmethod
    def of_pairs(cls, labels: np.ndarray, members: np.ndarray) -> "NodeSets":
        """Make one set for each label in use."""
        sizes = np.bincount(labels)
        return cls.of_sizes(sizes[sizes > 0], members[stable_order(labels)])

    @classmethod
    def singles(cls, nodes: np.ndarray) -> "NodeSets":
        """Make a set of each node."""
        return cls.of_sizes(np.ones(len(nodes), np.int64), nodes)

    @classmethod
    def none(cls) -> "NodeSets":
        """Return no sets at all."""
        return cls.singles(np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence["NodeSets"]) -> "NodeSets":
        """Return the sets of all the parts, in order."""
        return cls.of_sizes(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.members for part in parts]),
        )

    @property
    def n_sets(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def labels(self) -> np.ndarray:
        """The set that each entry of `members` belongs to."""
        return np.repeat(np.arange(self.n_sets), self.sizes)

    def entries(self, chosen: np.ndarray) -> np.ndarray:
        """Return the positions in `members` of the `chosen` sets, one set after another."""
        return spans(self.indptr[:-1][chosen], self.sizes[chosen])

    def select(self, chosen: np.ndarray) -> "NodeSets":
        """Return the sets that an index array or a mask picks."""
        return NodeSets.of_sizes(self.sizes[chosen], self.members[self.entries(chosen)])

    def renamed(self, numbers: np.ndarray) -> "NodeSets":
        """Return the same sets with each node x called ``numbers[x]``."""
        return NodeSets(self.indptr, numbers[self.members].astype(np.int32))

    def within(self, nodes: np.ndarray, n_nodes: int) -> "NodeSets":
        """Keep the members among `nodes`, by their place there, and the sets that are left two."""
        places = np.full(n_nodes, -1)
        places[nodes] = np.arange(len(nodes))
        kept = places[self.members] >= 0
        sets = NodeSets.of_pairs(self.labels[kept], places[self.members[kept]])
        return sets.select(sets.sizes > 1)

    def as_matrix(self, n_nodes: int, values: np.ndarray) -> csc_array:
        """Return a column for each set, with sorted rows, that holds one value for each member."""
        narrow = self.indptr.astype(np.int32) if len(values) < 2**31 else self.indptr
        matrix = csc_array((values, self.members, narrow), shape=(n_nodes, self.n_sets), copy=True)
        matrix.sort_indices()
        return matrix

    def largest_first(self) -> np.ndarray:
        """Return the order of the sets by falling size, and then by their first node."""
        order = stable_order(np.minimum.reduceat(self.members, self.indptr[:-1]))
        return order[stable_order(-self.sizes[order])]

    def is_first_copy(self, n_nodes: int) -> np.ndarray:
        """Flag the sets that repeat no earlier one, going by sums of random 64-bit keys."""
        keys = np.random.default_rng(0).integers(0, 2**64, n_nodes, np.uint64)
        sums = np.add.reduceat(keys[self.members], self.indptr[:-1])
        first = np.zeros(self.n_sets, np.bool_)
        first[np.unique(sums, return_index=True)[1]] = True
        return first
