import pandas as pd
import pytest

import sparsesop as sop
from experiments import kernel_comparison, labelled_sets


def test_the_experiment_writes_its_table_and_figure(tmp_path, capsys):
    kernel_comparison.main(["wine", "--runs=2", "--rates=30", "--jobs=1", f"--out={tmp_path}"])
    table = pd.read_csv(tmp_path / "wine.csv")
    assert table["method"].tolist() == list(kernel_comparison.METHODS)
    assert table["accuracy"].min() > 80
    assert (tmp_path / "wine.png").read_bytes().startswith(b"\x89PNG")
    assert "| NetKit's default |" in capsys.readouterr().out


@pytest.mark.parametrize("kernel", ["sop", "regularised-laplacian"])
def test_shared_matrices_choose_as_the_classifier_does(kernel):
    graph, nodes, labels = labelled_sets.load("wine")
    shared, free = (
        sop.NodeClassifier(graph, given, rule="sum").fit(nodes[::4], labels[::4])
        for given in (kernel_comparison.dense_kernels(graph, kernel), kernel)
    )
    assert list(shared.accuracies_.values()) == list(free.accuracies_.values())
    assert (shared.predict() == free.predict()).all()
