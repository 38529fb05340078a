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
        CLEAN.replace("node,label", ",0"),
        CLEAN.replace("node,label", ",club"),
        CLEAN.replace("node,label", "person,party"),
        'class,node\nred,NA\ndark green,007\nred,Zoë\nNA,"x, y"\n',
    ],
)
def test_labels_as_people_save_them(saved, content):
    assert sop.read_labels(saved(content)) == LABELS


def test_labels_from_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(LABELS.items(), columns=["node", "label"])
    frame.to_parquet(tmp_path / "labels")
    assert sop.read_labels(frame) == sop.read_labels(tmp_path / "labels") == LABELS


def test_labels_on_a_frames_index(tmp_path):
    series = pd.Series(LABELS)
    series.to_frame("club").to_parquet(tmp_path / "labels")
    assert sop.read_labels(series) == sop.read_labels(tmp_path / "labels") == LABELS


@pytest.mark.parametrize(
    "text", ["1,0.0\n2,\n3,1.0\n", "1,0\n2,NA\n3,1\n", "Details,Values\nid,label\n1,0\n3,1\n"]
)
def test_integer_labels_stay_integers(saved, text):
    assert repr(sop.read_labels(saved(text))) == "{1: 0, 3: 1}"


def test_names_are_typed_as_the_graphs_are(saved):
    texts, integers = sop.Graph.from_edges(["1"], ["a"]), sop.Graph.from_edges([1], [2])
    assert sop.read_labels(saved("1,5\n"), texts) == {"1": 5}
    assert sop.read_labels(saved("1,5\nb,5\n"), integers) == {1: 5, "b": 5}
    assert sop.read_labels(saved("1.0,5\n"), integers) == {1: 5}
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


NODES = sop.Graph.from_edges(["NA", "x, y", "=1"], ["007", "Zoë", "node"])


@pytest.mark.parametrize(
    "content",
    [
        "007\nx, y\n=1\nZoë",
        'Chosen in May,\n,\nID,\n"007",\n"x, y",\n\'=1,\n Zoë ,\n',
        "# chosen\r\n007\r\nx, y\r\n\r\n=1\r\nZoe\u0308\r\n".encode("utf-16"),
    ],
)
def test_nodes_as_people_save_them(saved, content):
    assert sop.io.read_nodes(saved(content), NODES) == ["007", "x, y", "=1", "Zoë"]


def test_a_node_is_never_taken_for_a_header(saved):
    assert sop.io.read_nodes(saved("node\nNA\n"), NODES) == ["node", "NA"]
    assert sop.io.read_nodes(saved("node\n2\n 1\n"), sop.Graph.from_edges([1], [2])) == [2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("Zoe\nNA\n", "line 1: .* 'Zoë'"), ("NA\n\n7\n", "line 3: .* '7'"), ("id\n", "empty")],
)
def test_bad_nodes(saved, text, message):
    with pytest.raises(sop.InputError, match=message):
        sop.io.read_nodes(saved(text), NODES)
