"""The logistic regression that weighs the views.

The logit of class c at a node is

    sum_v weight_v view_v[c] + weight_0 ln prior_c + sum_k trait_k table[k, c]

The traits are a constant, the log degree, and the near view of every class, so the table can
learn that one class lies beside another. A Gaussian prior holds the weights near values that suit
most graphs, and the table near zero, until there are labels enough to say otherwise.
"""

import numpy as np
from scipy.optimize import minimize

USUAL_WEIGHTS = {
    "near": 0.0,
    "far": 1.3,
    "one step": 0.2,
    "two steps": 0.8,
    "vote": 0.9,
    "prior": 0.55,
}
# Standard deviations of the prior.
WEIGHT_SPREAD, CONSTANT_SPREAD, TRAIT_SPREAD = 0.45, 0.55, 0.35
MOST_MIXED_CLASSES = 64  # the table of class against class grows with the square
FEW_LABELS = 50


def regress(
    views: np.ndarray, log_degree: np.ndarray, codes: np.ndarray, log_prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable weights and table, given (views, classes, nodes) and the labels."""
    n_classes, count = views.shape[1:]
    priors = np.broadcast_to(log_prior[:, None], (1, n_classes, count))
    terms = np.ascontiguousarray(np.vstack([views, priors]), np.float32)
    flat_terms, truth = terms.reshape(len(terms), -1), codes * count + np.arange(count)
    mixed = views[0, : n_classes * (n_classes <= MOST_MIXED_CLASSES)]
    traits = np.ascontiguousarray(np.vstack([np.ones(count), log_degree, mixed]), np.float32)
    usual = np.array(list(USUAL_WEIGHTS.values()))
    # A handful of hidden labels misleads more than their number suggests, so it counts for less.
    trust = count / (count + FEW_LABELS)

    def chances(weights: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, float]:
        logits = table.T.astype(np.float32) @ traits
        logits += (weights.astype(np.float32) @ flat_terms).reshape(logits.shape)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        odds /= totals
        return odds, (np.log(totals) - logits.take(truth)).sum(dtype=float)

    first = chances(usual, np.zeros((len(traits), n_classes)))[0]
    deviations = (terms - (terms * first).sum(axis=1, keepdims=True)) * np.sqrt(first)
    # Each weight may move alone, and those of the views may all be scaled together.
    moves = WEIGHT_SPREAD * np.column_stack([np.eye(len(usual)), [*usual[:-1], 0.0]])
    moves, stiffness = _whitened(moves, deviations.reshape(flat_terms.shape), trust)
    spreads = np.diag([CONSTANT_SPREAD] + [TRAIT_SPREAD] * (len(traits) - 1))
    doubt = np.sqrt((first * (1 - first)).mean(axis=0))
    spreads, table_stiffness = _whitened(spreads, traits * doubt, trust)
    split, stiffness = len(stiffness), np.append(stiffness, np.repeat(table_stiffness, n_classes))

    def unpacked(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return usual + moves @ x[:split], spreads @ x[split:].reshape(-1, n_classes)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        errors, surprise = chances(*unpacked(x))
        errors.ravel()[truth] -= 1
        slope = np.append(flat_terms @ errors.ravel() @ moves, spreads.T @ (traits @ errors.T))
        return x @ (stiffness * x) / 2 + trust * surprise, stiffness * x + trust * slope

    start, options = np.zeros(len(stiffness)), {"maxiter": 100, "ftol": 3e-4}
    return unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)


def _whitened(moves: np.ndarray, root: np.ndarray, trust: float) -> tuple[np.ndarray, np.ndarray]:
    """Return moves along which the loss has unit curvature, and the prior's part of that.

    The given moves have a standard normal prior, and the data's curvature is about root root'.
    L-BFGS then needs a handful of steps instead of dozens.
    """
    curvatures, axes = np.linalg.eigh(moves.T @ (root @ root.T) @ moves)
    stiffness = 1 / (1 + trust * np.maximum(curvatures, 0))
    return moves @ axes * np.sqrt(stiffness), stiffness
