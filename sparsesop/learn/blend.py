"""The default rule: a logistic regression, fitted on hidden labels, that weighs the views.

The logit of class c at a node is

    sum_v weight_v view_v[c] + weight_0 ln prior_c + sum_k trait_k table[k, c]

The traits are a constant, the log degree, and the near view of every class, so the table can
learn that one class lies beside another. A Gaussian prior holds the weights near values that suit
most graphs, and the table near zero, until there are labels enough to say otherwise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from sparsesop.learn.affinities import Affinities
from sparsesop.learn.rivals import Solving
from sparsesop.learn.shares import lengths
from sparsesop.learn.trials import Trials
from sparsesop.learn.views import Views

USUAL_WEIGHTS = {"near": 0.0, "far": 1.3, "one step": 0.2, "two steps": 0.8, "vote": 0.9}
USUAL_PRIOR_WEIGHT = 0.55
# Standard deviations of the prior.
WEIGHT_SPREAD, CONSTANT_SPREAD, TRAIT_SPREAD = 0.45, 0.55, 0.35
MOST_MIXED_CLASSES = 64  # the table of class against class grows with the square
FEW_LABELS, ENOUGH_HIDDEN = 50, 4000
TRIAL_WORK = 1e8  # arcs times classes, over all the trials that hide labels


class Evidence(NamedTuple):
    """What the regression sees of some nodes: each view's (nodes, classes), and the log degree."""

    views: Sequence[np.ndarray]
    log_degree: np.ndarray

    @property
    def traits(self) -> np.ndarray:
        """The traits, scaled so that their coefficients have a standard normal prior."""
        near = self.views[0]
        mixed = near if near.shape[1] <= MOST_MIXED_CLASSES else near[:, :0]
        traits = np.column_stack([np.ones(len(near)), self.log_degree, mixed])
        traits *= [CONSTANT_SPREAD] + [TRAIT_SPREAD] * (traits.shape[1] - 1)
        return traits


class Blend:
    """Scores that are logits. After `score`, `weights` says how much each view counted."""

    def __init__(self, affinities: Affinities, theta: float, solving: Solving, seed: int) -> None:
        self.affinities, self.seed, self.progress = affinities, seed, solving.runner.progress
        self.views = Views(affinities, theta, solving)
        logs = np.log(np.maximum(affinities.degree, 1e-300))
        joined = logs[affinities.degree > 0]
        self.log_degree = np.clip((logs - joined.mean()) / max(joined.std(), 0.1), -4, 4)
        self.weights: dict[str, float] = {}

    def score(self, trials: Trials) -> np.ndarray:
        """Learn the weights on some of one trial's labels, then apply them with all."""
        rank = self.affinities.numbering.rank
        trials = trials.renumbered(rank)
        log_prior = np.log(trials.counts[0] / len(trials.codes))
        weights, table = _regress(*self._hidden_evidence(trials), log_prior)
        self.weights = dict(zip([*USUAL_WEIGHTS, "prior"], weights.tolist(), strict=True))
        views = [view[:, 0] for view in self.views.of(trials)]
        logits = Evidence(views, self.log_degree).traits @ table + weights[-1] * log_prior
        faint = lengths(views[1]) == 0  # not even long paths bring a label here
        for weight, view in zip(weights[:-1], views, strict=True):
            view *= weight
            logits += view
        logits[faint] = 0.0
        return logits.take(rank, axis=0)[:, None]

    def _hidden_evidence(self, trials: Trials) -> tuple[Evidence, np.ndarray]:
        """Return the evidence at nodes while their labels are hidden, and those labels.

        A large graph runs fewer of the folds, and hides more in each.
        """
        work = (self.affinities.matrix.nnz + 4 * trials.n) * trials.n_classes
        affordable = max(1, int(TRIAL_WORK / work))
        wanted = -(-10 * ENOUGH_HIDDEN // len(trials.codes))
        folds = trials.folds(10 if affordable >= min(wanted, 10) else 5, self.seed)
        batches = list(folds._replace(shown=folds.shown[: min(wanted, affordable)]).batches())
        rows = [np.empty((len(USUAL_WEIGHTS), 0, trials.n_classes))]
        nodes, labels = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        rng = np.random.default_rng(self.seed)
        for done, batch in enumerate(batches):
            self.progress("Tuning", done, len(batches))
            views, (positions, trial, codes) = self.views.of(batch), batch.hidden()
            heard = np.flatnonzero(views[1][positions, trial].any(axis=1))
            kept = rng.permutation(heard)[: 2 * ENOUGH_HIDDEN]
            rows.append(np.array([view[positions[kept], trial[kept]] for view in views]))
            nodes.append(positions[kept])
            labels.append(codes[kept])
            del views
        self.progress("Tuning", len(batches), len(batches))
        evidence = Evidence(list(np.hstack(rows)), self.log_degree[np.concatenate(nodes)])
        return evidence, np.concatenate(labels)


def _regress(
    evidence: Evidence, codes: np.ndarray, log_prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable weights, the log prior's last, and the table."""
    traits, n_classes = evidence.traits, len(log_prior)
    terms = np.stack([*evidence.views, np.tile(log_prior, (len(codes), 1))])
    terms = terms.reshape(len(terms), len(codes) * n_classes)
    usual = np.array([*USUAL_WEIGHTS.values(), USUAL_PRIOR_WEIGHT])
    # Each weight may move alone, and those of the views may all be scaled together.
    moves = WEIGHT_SPREAD * np.column_stack([np.eye(len(usual)), [*usual[:-1], 0.0]])
    truth = np.arange(len(codes)), codes
    # A handful of hidden labels misleads more than their number suggests, so it counts for less.
    trust = len(codes) / (len(codes) + FEW_LABELS)

    def unpacked(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shift, table = np.split(x, [moves.shape[1]])
        return usual + moves @ shift, table.reshape(-1, n_classes)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        weights, table = unpacked(x)
        logs = log_softmax((weights @ terms).reshape(-1, n_classes) + traits @ table, axis=1)
        errors = np.exp(logs)
        errors[truth] -= 1
        slope = np.append(terms @ errors.ravel() @ moves, traits.T @ errors)
        return x @ x / 2 - trust * logs[truth].sum(), x + trust * slope

    start = np.zeros(moves.shape[1] + traits.shape[1] * n_classes)
    options = {"maxiter": 100, "ftol": 1e-7}
    return unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
