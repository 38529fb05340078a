import pandas as pd
import pytest

import sparsesop as sop

LABELS = {"NA": "red", "007": "dark green", "Zoë": "red", "x, y": "NA"}
CLEAN = 'node,label\nNA,red\n007,dark green\nZoë,red\n"x, y",NA\n'
SETS = [["NA", "007", "Zoë"], ["x, y", "NA"]]
SETS_TEXT = 'NA,007,Zoë,NA\n"x, y",NA\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.partition("\n")[2],
        CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("x\t", "x,").encode("utf-16"),
        CLEAN.replace(",", " ; ").replace("x ; ", "x,"),
        CLEAN.replace("\n", "\n,\n\n") + "unlabelled,\n",
        "Classes of May 2024,\n\n" + CLEAN.replace("node,label", "ID,CLASS"),
        CLEAN.replace("\n", ",checked\n").replace("checked", "Remarks", 1),
        'class,node\nred,NA\ndark green,007\nred,Zoë\nNA,"x, y"\n',
    ],
)
def test_labels_as_people_save_them(saved, content):
    assert sop.read_labels(saved(content)) == LABELS


def test_labels_from_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(LABELS.items(), columns=["node", "label"])
    frame.to_parquet(tmp_path / "labels")
    assert sop.read_labels(frame) == sop.read_labels(tmp_path / "labels") == LABELS


def test_names_are_typed_as_the_graphs_are(saved):
    texts, integers = sop.Graph.from_edges(["1"], ["a"]), sop.Graph.from_edges([1], [2])
    assert sop.read_labels(saved("1,5\n"), texts) == {"1": 5}
    assert sop.read_labels(saved("1,5\nb,5\n"), integers) == {1: 5, "b": 5}
    assert sop.read_sets(saved("1 2\n"), texts) == [["1", "2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,a\n2,b\n1,c\n", "line 3: 1 has the label 'c' here and 'a' above"),
        ("1,a\n2,b\n,c\n", "line 3: the node is missing"),
        ("1,a\n2,#N/A\n", "line 2: #N/A is a spreadsheet's error"),
        ("1,a,x\n2,b,y\n", r"columns=\(node, label\)"),
        ("node,label\n", "no rows of data"),
    ],
)
def test_bad_labels(saved, text, message):
    with pytest.raises(sop.InputError, match=message):
        sop.read_labels(saved(text))


@pytest.mark.parametrize(
    "content",
    [
        SETS_TEXT,
        SETS_TEXT.replace("\n", ",,\r\n,,,\r\n").encode("utf-8-sig"),
        "NA\t007\tZoë\nx, y\tNA\t\n".encode("utf-16"),
        '# complexes\n NA 007  Zoë\n"x, y" NA',
        "sep=;\nNA; 007; Zoë\nx, y; NA\n",
    ],
)
def test_sets_as_people_save_them(saved, content):
    assert sop.read_sets(saved(content)) == SETS


def test_named_sets(saved):
    assert sop.read_sets(saved("circle0\t1\t2\ncircle1\t2\n", "0.circles")) == [[1, 2], [2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Communities found\n1 2\n2 3\n", "line 1: .* might be a title"),
        ("My complexes,,\n" + SETS_TEXT, "line 1: .* might be a title"),
        ('a,b\nb,"c\nd"\n', "line 2: a quote opens"),
        ("1,2\n#REF!,3\n", "line 2: #REF!"),
        ("1,2\n2.0,3\n", "line 2: 2.0 and 2 are one number"),
        ("\n", "empty"),
    ],
)
def test_bad_sets(saved, text, message):
    with pytest.raises(sop.InputError, match=message):
        sop.read_sets(saved(text))
