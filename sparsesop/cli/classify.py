"""``sparsesop classify``: a label for every node, from the labels of a few."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.cli.inputs import AS_THE_FILE_SAYS, GraphArgument, Reading, graph_of, open_source
from sparsesop.cli.labels import AS_THE_LABELS_SAY, LabelReading, open_labels
from sparsesop.cli.output import TO_THE_SCREEN, Output, Plot, Positions, check_plot, save_plot

KernelName = Literal[
    "sop",
    "normalised-commute-time",
    "commute-time",
    "diffusion-map",
    "uncentred-diffusion-map",
    "regularised-laplacian",
    "netkit",
]


def classify(
    graph: GraphArgument,
    labels: Path,
    /,
    *,
    kernel: KernelName = "sop",
    rule: Literal["auto", "blend", "share", "mean", "sum"] = "auto",
    theta: float | None = None,
    alpha: float | None = None,
    steps: int | None = None,
    reference: Literal["natural", "uniform"] | None = None,
    tol: float | None = None,
    solver: Literal["auto", "iterative", "direct", "multigrid"] | None = None,
    jobs: Annotated[int, Parameter(alias="-j")] = -1,
    time_budget: float | None = None,
    seed: int = 0,
    probabilities: bool = False,
    output: Output = TO_THE_SCREEN,
    plot: Plot = None,
    positions: Positions = None,
    label_reading: LabelReading = AS_THE_LABELS_SAY,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Label every node from a few labelled ones. One that no label reaches is left blank.

    Parameters
    ----------
    labels
        A table of node and label, a graph file whose nodes have a class, or `example`.
    kernel
        The sum-over-paths model, or one of its rivals.
    rule
        How the kernel gives scores. By default a tuned blend; sum is the paper's rule.
    theta
        The parameter of sop. By default it is tuned on the labels, as are the next two.
    alpha
        The parameter of normalised-commute-time and regularised-laplacian.
    steps
        The parameter of the diffusion maps.
    reference
        The reference walk: natural (the default) follows the affinities.
    tol
        The accuracy of the solves. By default 1e-6.
    solver
        By default, auto picks one.
    jobs
        How many threads to use; -1 is one on every core.
    time_budget
        Refuse work predicted to take one core more seconds than this. By default 3600.
    seed
        Fixes the folds of the tuning.
    probabilities
        Add a column for each class's probability.
    """
    import numpy as np

    output.check(graph, labels, positions)
    check_plot(plot, graph, labels, positions=positions)
    estimator = sop.NodeClassifier  # a missing scikit-learn shows before the graph is read
    source = open_source(graph, reading)
    network = graph_of(source)
    known = open_labels(labels, network, label_reading)
    points = None if positions is None else sop.plot.layout(network, positions)
    reference = reference or (None if source is network else source.settings.reference)
    options = {"reference": reference, "tol": tol, "solver": solver, "time_budget": time_budget}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {"theta": theta, "alpha": alpha, "steps": steps, "n_jobs": jobs, "seed": seed}
    report.status("Labelling")
    classifier = estimator(network, kernel, rule=rule, progress=report.progress, **options)
    found, chances = classifier.fit(known).predict().astype(object), classifier.predict_proba()
    given = np.zeros(network.n_nodes, bool)
    given[network.indices_of(list(known))] = True
    found[network.indices_of(list(known))] = list(known.values())
    blank = found == classifier.unknown_
    found[blank] = None
    _summarise(classifier, int((~given & ~blank).sum()), int(blank.sum()))
    columns = {
        "node": network.names,
        "label": found.tolist(),
        "probability": np.where(given, 1.0, np.where(blank, 0.0, chances.max(axis=1))),
        "given": given,
    }
    if probabilities:
        chances[given] = found[given, None] == classifier.classes_
        titles = (f"p({name})" for name in classifier.classes_.tolist())
        columns |= dict(zip(titles, chances.T.copy(), strict=True))
    if plot is not None:  # first, since a pipe such as `head` may end the output
        save_plot(sop.plot.node_classes(network, found, points), plot)
    output.write(columns)


def _summarise(classifier: Any, labelled: int, blank: int) -> None:
    settings = {key: value for key, value in classifier.settings_.items() if key != "weights"}
    chosen = [f"{key} {value:g}" for key, value in settings.items() if key != "rule"]
    if classifier.accuracies_:
        chosen.append(f"cross-validated accuracy {max(classifier.accuracies_.values()):.1%}")
    report.say(f"Classifier: {', '.join([classifier.kernel, settings['rule'], *chosen])}.")
    rest = f" No label reaches the other {blank:,}." if blank else ""
    report.say(f"Labelled {labelled:,} more nodes.{rest}")
