"""`NodeClassifier`: semi-supervised labelling as a scikit-learn estimator."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin

from sparsesop.arguments import whole_number
from sparsesop.errors import InputError
from sparsesop.graph import as_graph
from sparsesop.graph.names import plain_values
from sparsesop.learn.affinities import reciprocal
from sparsesop.learn.kernels import correlation_scale
from sparsesop.learn.labelling import Labelling, Request, label
from sparsesop.learn.labels import answers_for, check_count, encode, paired, positions_of
from sparsesop.learn.rivals import Solving
from sparsesop.learn.trials import Trials
from sparsesop.linalg.runner import DEFAULT_TIME_BUDGET, Runner
from sparsesop.paths import SumOverPaths
from sparsesop.paths.settings import Settings
from sparsesop.progress import Progress, silent

SHARPNESS = 3.0  # the length of a row of logits, for rules whose scores have no natural scale


class NotFittedError(InputError, exceptions.NotFittedError):
    """The classifier was asked for predictions before it had labels."""


class NodeClassifier(ClassifierMixin, BaseEstimator):
    """Label the nodes of a graph from a few labelled ones. Samples are the nodes' names.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
    kernel : str, matrix or LinearOperator, or a list of matrices or operators to choose from
        "sop", "normalised-commute-time", "commute-time", "diffusion-map",
        "uncentred-diffusion-map", "regularised-laplacian", or the baseline "netkit".
    unknown : optional
        The answer where no labelled node can be reached. It must differ from every class, so the
        default is "" among text labels, and otherwise the highest unused negative integer.
    rule : {"auto", "blend", "share", "mean", "sum"}
        "sum" adds a node's kernel values over each class, as the paper does, and "mean" divides
        by the class's size. For "sop" only, and ignoring direction: "share" is each class's share
        of the paths that end at a label, and "blend" learns how to combine several such views.
        "auto" is "blend", or "share" if `theta` is given; for other kernels it is "mean".
    theta, alpha, steps : number or list of numbers, optional
        The kernel's parameter. Cross-validation chooses from a list, or from a built-in one.
    folds : int
        The number of folds for that choice. The blend sets its own.
    reference, tol, solver, n_jobs, time_budget, progress
        As for `SumOverPaths`. Of these, the blend uses only `reference` and `progress`.
    seed : int
        Fixes the folds.

    Attributes
    ----------
    classes_ : ndarray
        The distinct labels, sorted. Columns of scores and probabilities follow them.
    unknown_
        The answer where it abstains.
    settings_ : dict
        The rule and the parameter that were used, and the weights of a blend.
    accuracies_ : dict
        The cross-validated accuracy of each value that was tried.

    Examples
    --------
    >>> from sparsesop import Graph
    >>> graph = Graph.from_edges([0, 1, 2, 4], [1, 2, 3, 5])
    >>> classifier = NodeClassifier(graph, unknown="?").fit([0, 3], ["x", "y"])
    >>> classifier.predict().tolist()
    ['x', 'x', 'y', 'y', '?', '?']
    """

    def __init__(
        self,
        graph: Any,
        kernel: Any = "sop",
        unknown: Any = None,
        *,
        rule: str = "auto",
        theta: Any = None,
        alpha: Any = None,
        steps: Any = None,
        folds: int = 5,
        reference: str = "natural",
        tol: float = 1e-6,
        solver: str = "auto",
        n_jobs: int | None = None,
        time_budget: float = DEFAULT_TIME_BUDGET,
        progress: Progress | None = None,
        seed: int = 0,
    ) -> None:
        self.graph, self.kernel, self.unknown, self.rule = graph, kernel, unknown, rule
        self.theta, self.alpha, self.steps, self.folds = theta, alpha, steps, folds
        self.reference, self.tol, self.solver, self.seed = reference, tol, solver, seed
        self.n_jobs, self.time_budget, self.progress = n_jobs, time_budget, progress

    def fit(self, nodes: Any, labels: Any = None) -> "NodeClassifier":
        """Score every node, given a label for each of `nodes`, or one dict from node to label."""
        request = self._request()
        positions, codes, classes = encode(request.graph, nodes, labels)
        answers = answers_for(classes, self.unknown)
        found = label(request, Trials.of(request.graph.n_nodes, positions, codes))
        self._graph, self._labelling, self._answers = request.graph, found, answers
        self._priors = np.bincount(codes) / len(codes)
        self.classes_, self.unknown_ = classes, answers.tolist()[-1]
        self.settings_, self.accuracies_ = found.settings, found.accuracies
        return self

    def predict(self, nodes: Any = None) -> np.ndarray:
        """Return the best class of each of `nodes`, or of every node, or else `unknown_`."""
        _, scores, known = self._rows(nodes)
        return self._answers[np.where(known, scores.argmax(axis=1), len(self.classes_))]

    def class_scores(self, nodes: Any = None) -> np.ndarray:
        """Return a row of scores for each node and a column for each class; 0 where it abstains.

        With the paper's kernel and rule this takes each node's variance, which `predict` does not.
        """
        positions, scores, known = self._rows(nodes)
        if (model := self._labelling.model) is not None:
            scale = correlation_scale(model, positions[known])
            scores[known] *= np.where(scale > 0, scale, 1.0)[:, None]
        scores[~known] = 0.0
        return scores

    def decision_function(self, nodes: Any = None) -> np.ndarray:
        """Return `class_scores`; for two classes, as in scikit-learn, the second less the first."""
        scores = self.class_scores(nodes)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, nodes: Any = None) -> np.ndarray:
        """Return each class's probability, or its share of the labels where it abstains.

        A blend fits its probabilities to hidden labels. Those of other rules are not calibrated.
        """
        _, scores, known = self._rows(nodes)
        if self.settings_["rule"] == "vote":
            return np.where(known[:, None], scores, self._priors)
        if self.settings_["rule"] != "blend":
            scores *= reciprocal(abs(scores).max(axis=1, initial=0))[:, None]
            scores *= SHARPNESS
        return np.where(known[:, None], softmax(scores, axis=1), self._priors)

    def score(self, nodes: Any, labels: Any = None, sample_weight: Any = None) -> float:
        """Return the share of `nodes` that get the given label. To abstain is to be wrong."""
        nodes, labels = paired(nodes, labels)
        found, wanted = self.predict(nodes).tolist(), plain_values(labels, "labels")
        check_count(len(found), len(wanted), "label")
        if sample_weight is not None:
            check_count(len(found), np.size(sample_weight), "weight")
        if not found:
            raise InputError("There are no nodes to score. Give at least one, and its label.")
        right = [a == b and a != self.unknown_ for a, b in zip(found, wanted, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_clone__(self) -> "NodeClassifier":
        """Share the graph and the kernel, which nothing here changes, instead of copying them."""
        return type(self)(**self.get_params(deep=False))

    def _request(self) -> Request:
        if isinstance(self.graph, SumOverPaths):
            raise InputError("NodeClassifier makes its own models. Give it model.graph.")
        whole_number("folds", self.folds, 2)
        whole_number("seed", self.seed, 0)
        Settings(1.0, self.reference, self.tol, self.solver)
        runner = Runner(self.n_jobs, self.time_budget, self.progress or silent)
        return Request(
            as_graph(self.graph),
            self.kernel,
            self.rule,
            {"theta": self.theta, "alpha": self.alpha, "steps": self.steps},
            self.reference,
            Solving(self.tol, self.solver, runner),
            int(self.folds),
            self.seed,
        )

    def _rows(self, nodes: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return some nodes' positions, a copy of their scores, and whether each has any."""
        found: Labelling | None = getattr(self, "_labelling", None)
        if found is None:
            raise NotFittedError("This NodeClassifier has no labels yet. Call fit first.")
        positions = positions_of(self._graph, nodes)
        return positions, found.scores[positions], found.known[positions]
