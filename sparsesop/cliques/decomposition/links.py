"""What each link function means between passes: its start, its re-estimation and its score."""

import numpy as np
from scipy.special import gammaln

from sparsesop.cliques.decomposition.model import PAIR, Model
from sparsesop.cliques.topology import Topology

STRICTNESS, STRICT_MEMBER_COST = 20.0, 0.5  # weigh non-edges and members, for an exact result
FIRST_DENSITY = 0.7
# Real graphs close more triangles than chance does. A background that may fade away lets each of
# them pass for a cluster, so it keeps this share of the edges, or this share of all pairs if less.
LEAST_SHARE, LEAST_DENSITY = 0.8, 0.01
FEW_EDGES = 300  # the degrees alone could explain a smaller graph, so its share is capped
# A long tail has its 99th percentile this far above the 90th and the median. An exponential law
# gives 2 and 6.6.
TAIL_OVER_HIGH, TAIL_OVER_MEDIAN = 1.4, 4.0
LOWEST_BY_RANK, TRUSTED_RANK = 0.2, 0.6
DOUBT_PER_SIGHTING = 1 / 3
LEAST_RESTORED = 0.5  # of the evidence that doubt removes, in logarithms, with edges to spare


def confidences_of(weights: np.ndarray) -> np.ndarray:
    """Turn affinities into the probabilities that their edges are real.

    Whole numbers from 1 count independent sightings, and so do amounts with a long upper tail, in
    units of their lowest tenth. Other weights are bounded scores on any scale. Published scores
    crowd near their top, so a low rank among them counts against an edge too, if there are edges
    to spare.
    """
    finite = weights[np.isfinite(weights)]
    if not len(finite) or finite.min() == weights.max():
        return np.ones(len(weights))
    low, median, high, top = np.quantile(finite, (0.1, 0.5, 0.9, 0.99), method="higher")
    if finite.min() == 1 and (finite == np.rint(finite)).all():
        return 1 - DOUBT_PER_SIGHTING**weights
    if top / TAIL_OVER_HIGH > high and top / TAIL_OVER_MEDIAN > median:
        with np.errstate(over="ignore"):
            return np.maximum(1 - DOUBT_PER_SIGHTING ** (weights / low), 1e-9)
    rank = np.searchsorted(np.sort(weights), weights, side="right") / len(weights)
    lowest = np.interp(len(weights), (FEW_EDGES, 10 * FEW_EDGES), (1, LOWEST_BY_RANK))
    by_rank = np.interp(rank, (0, TRUSTED_RANK), (lowest, 1))
    return np.clip(np.minimum(weights, high) / high, 1e-9, by_rank)


class SigmoidLink:
    """Barber's link, which has nothing to learn."""

    smallest_rise = 3e-3  # of the log posterior, relatively, that earns a move another round

    def __init__(self, graph: Topology, beta: float, strict: bool) -> None:
        self.beta, self.strict = beta, strict
        self._n_linked = graph.n_edges + graph.n_nodes  # the diagonal counts as linked
        self._table_size = 1024

    def start(self, facts: np.void) -> None:
        """Write the settings that the kernels read. The first columns meet even prior odds."""
        facts["beta"], facts["head_start"] = self.beta, facts["most_columns"] / 2
        facts["strictness"] = STRICTNESS if self.strict else 1
        facts["member_cost"] = STRICT_MEMBER_COST * self.strict

    def is_crowded(self, facts: np.void) -> bool:
        """Say whether the table of non-edges must be built anew."""
        return 2 * facts["n_hashed"] > self._table_size

    def blank_pairs(self, facts: np.void) -> np.ndarray:
        """Return the pairs of a model without columns."""
        while 3 * facts["n_hashed"] > self._table_size:
            self._table_size *= 4
        pairs = np.zeros(self._n_linked + self._table_size + 1, PAIR)
        pairs["cached"][: self._n_linked] = -np.logaddexp(0, self.beta / 2)
        pairs["cached"][self._n_linked :] = -np.logaddexp(0, -self.beta / 2) * facts["strictness"]
        return pairs

    def learn(self, model: Model, columns: np.ndarray) -> None:
        """Leave beta as it was given."""

    def score(self, model: Model, columns: np.ndarray) -> float:
        """Return the log likelihood and the members' log prior, up to a constant."""
        linked, others = np.split(model.pairs["cached"], [self._n_linked])
        members = model.facts[0]["member_cost"] * columns["length"].sum()
        return float(linked.sum() + (others - others[-1]).sum() - members)

    def parameters(self, facts: np.void) -> dict[str, float]:
        return {"beta": self.beta}


class LearnedLink:
    """Each column has its own density, over a background that follows the degrees.

    With d the sum of a node's confidences, pair i-j has the background rate
    ``share * d_i d_j / sum(d)``. So hubs are expected to meet, and quiet nodes are not.

    An edge of confidence q counts as q edges. Where every pair is listed, a weak edge is the only
    way to say "none", so the rest, 1 - q, counts as a non-edge in proportion to the graph's
    density. In a sparse graph doubt should move evidence between edges rather than remove it, so
    the confidences are first raised towards a mean of 1.
    """

    strict, smallest_rise = False, 1e-3

    def __init__(self, graph: Topology, confidences: np.ndarray, sceptical: bool) -> None:
        n, heads = graph.n_nodes, graph.heads
        self._sparsity = 1 - graph.n_edges / (n * (n - 1) / 2)
        restored = np.interp(graph.n_edges, (FEW_EDGES, 10 * FEW_EDGES), (1, LEAST_RESTORED))
        confidences = confidences / confidences.mean() ** (restored * self._sparsity)
        d = np.bincount(graph.tails, confidences, n) + np.bincount(heads, confidences, n)
        self.confidences, self._n_nodes = confidences, n
        self._chance = np.maximum(d[graph.tails] * d[heads] / d.sum(), 1e-12)
        self._total_chance = (d.sum() - d @ d / d.sum()) / 2  # over all pairs
        self._surplus = np.maximum(confidences - 1, self._sparsity * (confidences - 1))
        self._total_chance += self._surplus @ self._chance
        self._least = min(LEAST_SHARE, LEAST_DENSITY * n * n / d.sum())
        self._most = max(self._least, graph.n_edges / FEW_EDGES)
        self._share = min(LEAST_SHARE, self._most) if sceptical else self._least

    def start(self, facts: np.void) -> None:
        """Write the settings that the kernels read. The prior expects clusters at first."""
        facts["mean_density"], facts["head_start"] = FIRST_DENSITY, self._n_nodes / 10
        facts["sparsity"] = self._sparsity

    def is_crowded(self, facts: np.void) -> bool:
        """There is no table of non-edges to fill."""
        return False

    def blank_pairs(self, facts: np.void) -> np.ndarray:
        """Return the pairs of a model without columns."""
        pairs = np.zeros(len(self._chance), PAIR)
        pairs["overlap"], pairs["confidence"] = self._share * self._chance, self.confidences
        pairs["background"] = pairs["overlap"]
        pairs["cached"] = -1 / np.expm1(-pairs["overlap"])
        return pairs

    def learn(self, model: Model, columns: np.ndarray) -> None:
        """Take one EM step for the background, and pool the columns' densities."""
        caused = self.confidences @ (self._share * self._chance * model.pairs["cached"])
        self._share = np.clip(caused / self._total_chance, self._least, self._most)
        pooled = (columns["density"].sum() + FIRST_DENSITY) / (len(columns) + 1)
        model.facts[0]["mean_density"] = pooled

    def score(self, model: Model, columns: np.ndarray) -> float:
        """Return the log likelihood and the log prior of naming the columns, up to a constant."""
        pairs, n, size = model.pairs, self._n_nodes, columns["length"]
        edges = self.confidences @ (pairs["overlap"] - np.log(pairs["cached"]))
        rates = self._share * self._total_chance
        rates += self._surplus @ (pairs["overlap"] - pairs["background"])
        rates -= (size * (size - 1) / 2) @ np.log1p(-columns["density"])
        naming = gammaln(n + size) - gammaln(n) - gammaln(size - 1) - np.log(2)
        homes = np.log(model.facts[0]["most_columns"] - np.arange(len(columns)))
        return float(edges - rates - naming.sum() + homes.sum())

    def parameters(self, facts: np.void) -> dict[str, float]:
        return {"density": float(facts["mean_density"]), "background": float(self._share)}
