"""The file of labels that `classify` and `embed` take."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.cli.inputs import parse_columns
from sparsesop.errors import InputError

if TYPE_CHECKING:
    from sparsesop.graph import Graph


@Parameter(name="*", group=Group("Reading the labels", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class LabelReading:
    """The options of `read_labels`.

    Parameters
    ----------
    label_columns
        NODE,LABEL, by name or by position from 0.
    label_header
        Whether the first row names the columns.
    label_encoding
        The text's encoding, if it is not UTF-8.
    skip_unknown
        Pass over labels of nodes that are not in the graph, instead of refusing them.
    """

    label_columns: str | None = None
    label_header: Annotated[bool | None, Parameter(negative="--no-label-header")] = None
    label_encoding: str | None = None
    skip_unknown: bool = False


AS_THE_LABELS_SAY = LabelReading()


def open_labels(path: Path, graph: "Graph", reading: LabelReading) -> dict[Any, Any]:
    """Return the label of each node that has one, and summarise them."""
    is_example = str(path) == "example" and not os.path.isfile(path)
    try:
        labels = sop.read_labels(
            sop.datasets.bundled("example-labels.csv") if is_example else path,
            graph,
            columns=None if reading.label_columns is None else parse_columns(reading.label_columns),
            header=reading.label_header,
            encoding=reading.label_encoding,
        )
    except InputError as error:
        options = "--label-columns, --[no-]label-header and --label-encoding"
        raise InputError(f"{error} The options for reading labels are {options}.") from error
    positions = graph.names.find(list(labels))
    strangers = [node for node, position in zip(labels, positions, strict=True) if position < 0]
    if strangers and not reading.skip_unknown:
        raise InputError(
            f"The graph lacks {len(strangers):,} of the {len(labels):,} nodes that {path} labels, "
            f"such as {strangers[0]!r}. Correct their names, or add --skip-unknown."
        )
    for node in strangers:
        del labels[node]
    skipped = f"; skipped {len(strangers):,} that the graph lacks" if strangers else ""
    classes = dict.fromkeys(map(str, labels.values()))
    notes = "".join(f"; {note}" for note in sop.io.lookalikes(classes, "classes"))
    counts = f"{len(labels):,} labelled nodes in {len(classes):,} classes"
    report.say(f"Read {path}: {counts}{skipped}{notes}.")
    return labels
