"""The default rule: the views, weighed by a regression that is fitted on hidden labels."""

from math import ceil

import numpy as np

from sparsesop.learn.affinities import Affinities
from sparsesop.learn.regression import USUAL_WEIGHTS, regress
from sparsesop.learn.trials import Trials
from sparsesop.learn.views import Seen, Views
from sparsesop.progress import Progress

FOLDS = 5
ENOUGH_HIDDEN, MOST_HIDDEN = 1500, 8000
TRIAL_WORK = 1e6  # vectors read by one product, over all the batches
NODES_AT_ONCE = 2048  # so that temporary arrays stay in the cache


class Blend:
    """Scores that are logits. After `score`, `weights` says how much each view counted."""

    def __init__(self, affinities: Affinities, theta: float, progress: Progress, seed: int) -> None:
        self.affinities, self.theta, self.progress, self.seed = affinities, theta, progress, seed
        logs = np.log(np.maximum(affinities.degree, 1e-300))
        joined = logs[affinities.degree > 0]
        scaled = np.clip((logs - joined.mean()) / max(joined.std(), 0.1), -4, 4)
        self.log_degree = scaled.astype(np.float32)
        self.weights: dict[str, float] = {}

    def score(self, trials: Trials) -> np.ndarray:
        """Learn the weights on some of one trial's labels, then apply them with all."""
        rank = self.affinities.numbering.rank
        trials, rng = trials.renumbered(rank), np.random.default_rng(self.seed)
        views = Views(self.affinities, self.theta, trials.n_classes)
        batches, found = self._batches(trials, views), []
        for done, batch in enumerate(batches):
            self.progress("Tuning", done, len(batches))
            seen = views.of(batch)
            found.append(self._hidden_evidence(seen, batch, rng))
        self.progress("Tuning", len(batches), len(batches))
        rows, log_degree, codes = (np.concatenate(part, -1) for part in zip(*found, strict=True))
        log_prior = np.log(trials.counts[0] / len(trials.codes))
        weights, table = regress(rows, log_degree, codes, log_prior)
        self.weights = dict(zip(USUAL_WEIGHTS, weights.tolist(), strict=True))
        table[0] += weights[-1] * log_prior
        logits = self._logits(seen, weights[:-1].astype(np.float32), table.astype(np.float32))
        return logits[:, None]

    def _batches(self, trials: Trials, views: Views) -> list[Trials]:
        """Return the folds that fill whole batches, and last the trial that hides nothing.

        Fewer folds run if they hide enough labels, or if the graph is large.
        """
        size, work = views.per_batch, len(views.step.indices) + 8 * trials.n
        wanted = min(FOLDS, ceil(FOLDS * ENOUGH_HIDDEN / len(trials.codes)))
        count = min(round((wanted + 1) / size), int(TRIAL_WORK / work / len(views.lanes.used)))
        folds = trials.folds(FOLDS, self.seed).shown[: max(1, max(1, count) * size - 1)]
        return list(trials._replace(shown=np.vstack([folds, trials.shown])).batches(size))

    def _hidden_evidence(
        self, seen: Seen, batch: Trials, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the views and log degrees of nodes whose labels are hidden, and those labels."""
        positions, trial, codes = hidden = batch.hidden()
        kept = rng.permutation(np.flatnonzero(seen.heard[positions, trial]))[:MOST_HIDDEN]
        positions, trial, codes = (values[kept] for values in hidden)
        rows = seen.rows[:, positions, trial, : batch.n_classes].swapaxes(1, 2)
        return rows * seen.scales[:, None, trial], self.log_degree[positions], codes

    def _logits(self, seen: Seen, weights: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Return a batch's last trial's logits in the graph's order; 0 where no label is heard."""
        order = self.affinities.numbering.order
        scales, last = seen.scales[:, -1], seen.scales.shape[1] - 1
        out = np.empty((len(order), table.shape[1]))
        for start in range(0, len(order), NODES_AT_ONCE):
            nodes = slice(start, start + NODES_AT_ONCE)
            rows, log_degree = seen.rows[:, nodes], self.log_degree[nodes]
            logits = np.column_stack([np.ones_like(log_degree), log_degree]) @ table[:2]
            logits += rows[0, :, last, : len(table) - 2] @ (scales[0] * table[2:])
            logits += np.tensordot(weights * scales, rows, 1)[:, last, : table.shape[1]]
            logits[~seen.heard[nodes, last]] = 0.0
            out[order[nodes]] = logits
        return out
