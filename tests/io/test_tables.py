"""Edge tables. Each test runs as a small file would, and through the kernels for large ones."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sparsesop as sop
from sparsesop.io import source

CLEAN = 'source,target,weight\nNA,007,1.5\n007,7,2\n"x, y",7,0.25\nZoë,7,3\n'
EDGES = {("007", "NA"): 1.5, ("007", "7"): 2, ("7", "x, y"): 0.25, ("7", "Zoë"): 3}
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = "source;target;weight\nNA;007;1,5\n007;7;2\nx, y;7;0,25\nZoë;7;3\n"
TABS = SEMICOLONS.replace(";", "\t").replace("1,5", "1.5").replace("0,25", ".25")


@pytest.fixture(autouse=True, params=["small", "large", "large, in many blocks"])
def _size(request, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr(source, "LARGE_FILE", 0)
    if "blocks" in request.param:
        monkeypatch.setattr(source, "BLOCK_SIZE", 8)


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return stream.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "no header": BODY,
    "no last newline": CLEAN.strip(),
    "BOM": "\ufeff" + CLEAN,
    "Unicode text": TABS.replace("\n", "\r\n").encode("utf-16"),
    "accents apart": CLEAN.replace("ë", "e\u0308"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "tabs": TABS,
    "blanks": 'NA  007\t1.5\n 007 7 2 \n"x, y" 7 .25\nZoë 7 3e0\n',
    "title": "Links of May 2024,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "padding": SEMICOLONS.replace(";", " ; ").replace("\n", "\xa0\n"),
    "upper case": "SOURCE,Target,WEIGHT\n" + BODY,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "comments": "# made today\n" + CLEAN.replace("2\n", "2\n# more\n"),
    "joined files": CLEAN.replace("2\n", "2\nsource,target,weight\n"),
    "reordered": 'weight,to,note,from\n1.5,007,,NA\n2,7,"a\nb",007\n.25,7,,"x, y"\n3,7,,Zoë\n',
    "R": '"","from","to","w"\n"1","NA","007",1.5\n"2","007","7",2\n"3","x, y","7",.25\n'
    '"4","Zoë","7",3\n',
    "title of two cells": "Links, May 2024\ngene1,gene2,score\n" + BODY,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(README="Edges.", edges=CLEAN),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them(read, edges_of, spelling):
    assert edges_of(read(SPELLINGS[spelling])) == EDGES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10 2\n2 0\n", [0, 2, 10]),
        ("10 2\n2 -5\n", [-5, 2, 10]),
        ("10 2\n2 1234567890123456789\n", [2, 10, 1234567890123456789]),
        ("10 2\n2 007\n", ["007", "10", "2"]),
        ("10 2\n2 1:\n", ["10", "1:", "2"]),
        ("10 2\n2 0x1F\n", ["0x1F", "10", "2"]),
        ("10 2\n2 99999999999999999999\n", ["10", "2", "99999999999999999999"]),
        ("#a,#b\n#b,c\n", ["#a", "#b", "c"]),
    ],
)
def test_names_are_integers_only_if_all_are(read, text, names):
    assert read(text).names == names


@pytest.mark.parametrize(
    ("text", "directed", "weights", "edges"),
    [
        ("# Directed graph: x\n# From\tTo\n1\t2\n", True, "unweighted", {(1, 2): 1}),
        ("# Directed graph: x\n1\t2\n2\t1\n", False, "unweighted", {(1, 2): 1}),
        ("% asym posweighted\n2 1 5 1600000000\n", True, "affinities", {(2, 1): 5}),
        ("% sym posweighted\n2 1 5\n1 2 1\n", False, "affinities", {(1, 2): 6}),
        ("% bip unweighted\n1 1\n", False, "unweighted", {("L1", "R1"): 1}),
        ("km,from,to\n4,1,2\n3,1,2\n", False, "costs", {(1, 2): 3}),
        ("from;to;count\n1;2;1.234,5\n", False, "affinities", {(1, 2): 1234.5}),
        ("from;to;km\n1;2;1\xa0234,5\n", False, "costs", {(1, 2): 1234.5}),
        ("0,1,2\na,b,5\n", False, "affinities", {("a", "b"): 5}),
        ("0,1,2\n1,2,5\n", False, "affinities", {(0, 1): 2, (1, 2): 5}),
        ("Unnamed: 0,from,to,edge_id\n0,1,2,7\n", False, "unweighted", {(1, 2): 1}),
        ("from,to,Weight,COST\n1,2,3,4\n", False, "affinities and costs", {(1, 2): 4}),
        (",b,a\nb,0,2\na,0,0\n", True, "affinities", {("b", "a"): 2}),
        ('"b" "a"\n"b" 0 2\n"a" 2 0\n', False, "affinities", {("b", "a"): 2}),
        (";7;8;9\n7;0;0;0\n8;0,5;0;0\n9;0;0;0\n", True, "affinities", {(8, 7): 0.5}),
        ("1 2 {}\n2 3 {}\n", False, "unweighted", {(1, 2): 1, (2, 3): 1}),
        ("1 2 {'weight': 2, 'c': 'a b'}\n", False, "affinities", {(1, 2): 2}),
        (
            "Source,Target,Type\n2,1,Directed\n2,3,Undirected\n",
            True,
            "unweighted",
            {(2, 1): 1, (2, 3): 1, (3, 2): 1},
        ),
    ],
)
def test_conventions(read, edges_of, text, directed, weights, edges):
    graph = read(text)
    assert (graph.directed, graph.weights, edges_of(graph)) == (directed, weights, edges)


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        ("a,b,1\nb,a,3\n", "does not say whether it is directed", {"directed": True}),
        ("a,b,1\nb,c,1\nc,d\nd,e,1\n", "line 3: this row has 2 cells", None),
        ("a,b\nb,c\nc,d,e\n", "line 3: this row has 3 cells", None),
        ("source,target\na,b\n\n,c\n", "line 4: an end .* is missing", None),
        ("a,b,1\nb,c,2\nc,d,heavy\n", "line 3: the weight 'heavy'", {"weights": "ignore"}),
        ("a,b,1\nb,c,\nc,d,2\n", "line 2: the weight is missing", {"weights": "ignore"}),
        ("a,b,1\nb,c,nan\n", "line 2: .* NaN", {"weights": "ignore"}),
        ("# x\na,b,1\nb,c,-2\n", "line 3: .* negative", {"weights": "ignore"}),
        ("a,b,1\nb,c,1e-999\n", "line 2: .* beyond float64", None),
        ("1 2 1600000000\n2 3 1600000100\n", "line 1: .* timestamp", {"weights": "ignore"}),
        ("from,to,time\na,b,5\n", "timestamp or a weight", {"weights": "cost"}),
        ("from,to,x,y\na,b,5,6\n", "any of 'x', 'y'", {"columns": ("from", "to", "y")}),
        ("a,b,5,6\nb,c,7,8\n", "--columns", {"columns": (0, 1, 3)}),
        ("a\tb\t1,234\n", "decimals or thousands", {"decimal": ","}),
        ('a,b\n"b,c\nc,d\n', "line 2: a quote opens", None),
        ("a,b\nb,Zoë\n".encode("cp1252"), "line 2: .*--encoding", {"encoding": "cp1252"}),
        ("# Nodes: 3 Edges: 3\n1 2\n2 3\n", "truncated", {"skip": 1}),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated", None),
        (zipped(one="a,b")[:-6] + b"\0\0\1\0\0\0", "corrupt|cannot be read", None),
        (zipped(one="a,b", two="c,d"), "Name one", None),
        ("#N/A,2\n2,3\n", "line 1: #N/A is a spreadsheet's error", None),
        ("1,2.0\n2,3.0\n", "line 1: 2.0 and 2 are one number", None),
        ("source,weight\na,2\n", "not clear which hold", {"columns": (0, 1)}),
        ("1 2 {'w': 2}\n2 3 {'w': 2}\n3 4 {}\n", "line 3: .* no 'w'", {"weights": "ignore"}),
        ("a,b,1\nb,c,1.2.3\n", "line 2: the weight '1.2.3'", None),
        ("a,b,1\nb,c,.\n", "line 2: the weight '.'", None),
        ("\t2\n2\t3\n3\t4\n", "line 1: an end .* is missing", None),
        (",a,b\na,0,1\nb,,0\n", "line 3: the weight is missing", None),
        (",a,b\na,0,1\nb,-1,0\n", "line 3: .* negative", {"weights": "ignore"}),
        (",0,1,2\n0,5,6,1\n1,6,7,1\n2,7,8,1\n", "three edges or a matrix", {"header": True}),
        ("0 1 0 0\n" * 4, "format='matrix'", {"format": "matrix"}),
        ("from,to,type\na,b,Directed\nb,c,x\n", "line 3: the type 'x'", None),
        (b"\x28\xb5\x2f\xfd", "zstd", None),
        ("", "empty", None),
        ("\n# nothing\n", "empty", None),
        ("source,target\n", "no rows of data", None),
        ("a\nb\n", "one column", None),
        ('{"nodes": []}', "JSON", None),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_remedy(read, content, message, remedy):
    with pytest.raises(sop.InputError, match=rf"graph\.txt.*{message}"):
        read(content)
    if remedy:
        assert read(content, **remedy).n_edges


NAMES = st.one_of(
    st.integers(0, 30).map(str),
    st.integers(-(10**10), 10**10).map(str),
    st.text('ab é",;0', min_size=1, max_size=20).map(lambda text: f"long prefix {text}."),
    st.text("ab1ë", min_size=1, max_size=10),
)


@settings(suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(NAMES, NAMES, st.floats(1e-9, 1e9)), min_size=1, max_size=30),
    delimiter=st.sampled_from(",;\t "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
)
def test_what_the_csv_module_writes(read, rows, delimiter, quoting):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows([("source", "target", "cost"), *rows])
    sources, targets, costs = zip(*rows, strict=True)
    if all(name.lstrip("-").isdigit() for name in sources + targets):
        sources, targets = list(map(int, sources)), list(map(int, targets))
    expected = sop.Graph.from_edges(sources, targets, costs, weights="cost", directed=True)
    options = {"delimiter": delimiter, "decimal": "." if delimiter == ";" else None}
    assert read(text.getvalue(), directed=True, **options).fingerprint() == expected.fingerprint()


@pytest.mark.parametrize("spell", ["{}", "{}00001", "n{}", "https://example.org/people/{}"])
def test_many_names(read, monkeypatch, spell):
    monkeypatch.setattr(source, "BLOCK_SIZE", 20_000)
    ends = [
        [spell.format(i) for i in row]
        for row in np.random.default_rng(0).integers(1, 9000, (2, 9000))
    ]
    text = "".join(f"{u},{v}\n" for u, v in zip(*ends, strict=True))
    typed = [list(map(int, names)) for names in ends] if spell[0] == "{" else ends
    expected = sop.Graph.from_edges(*typed, directed=True)
    assert read(text, directed=True).fingerprint() == expected.fingerprint()


@pytest.mark.parametrize("n_digits", [1, 4, 7, 8, 15, 16, 19])
def test_decimals_are_correctly_rounded(read, monkeypatch, n_digits):
    monkeypatch.setattr(source, "BLOCK_SIZE", 20_000)
    rng = np.random.default_rng(0)
    digits = ["".join(map(str, row)) for row in rng.integers(1, 10, (500, n_digits))]
    points = rng.integers(0, n_digits + 1, 500)
    cells = [f"{text[:at]}.{text[at:]}" for text, at in zip(digits, points, strict=True)]
    text = "".join(f"0,{node},{cell}\n" for node, cell in enumerate(cells))
    assert read(text, directed=True, weights="cost").arc_costs.tolist() == list(map(float, cells))


def test_a_late_decimal_comma(read):
    text = "".join(f"0\t{node}\t2\n" for node in range(1, 420)) + "0\t420\t0,5\n"
    assert read(text, directed=True).arc_affinities[-2:].tolist() == [2, 0.5]


@pytest.mark.parametrize("n_nodes", [4, 410])
def test_a_matrix_that_pandas_saved(read, monkeypatch, n_nodes):
    monkeypatch.setattr(source, "BLOCK_SIZE", 20_000)
    matrix = np.random.default_rng(0).integers(0, 3, (n_nodes, n_nodes))
    assert np.array_equal(read(pd.DataFrame(matrix).to_csv()).adjacency.toarray(), matrix)


@pytest.mark.parametrize("text", ["hero,comic\na,b\nb,c\n", "0,1\n1,2\n"])
def test_a_first_row_that_might_be_a_header_is_noted(read, text):
    assert "took line 1 as an edge, not a header" in read(text).notes


def test_notes_say_why_numbers_became_text(read):
    assert "since 'n/a' is not a plain integer" in repr(read("1,2\n2,3\n3,n/a\n"))


def test_a_name_is_found_with_its_accents_apart(read):
    graph = read("Zoe\u0308,a\nZoë,b\n")
    assert graph.indices_of(["Zoe\u0308", "Zoë"]).tolist() == [0, 0]


def test_networkx_edge_lists(tmp_path):
    graph = nx.les_miserables_graph()
    for write in (nx.write_edgelist, nx.write_weighted_edgelist):
        write(graph, tmp_path / "edges")
        found = sop.read_graph(tmp_path / "edges")
        assert (found.adjacency != nx.to_scipy_sparse_array(graph, found.names.tolist())).nnz == 0


def test_other_sources(saved, edges_of, monkeypatch, tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"target": str}, keep_default_na=False)
    frame.astype({"source": "category"}).to_parquet(tmp_path / "edges")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SPELLINGS["gzip"])))
    archive = saved(zipped(one=CLEAN, two="c,d"), "both.zip")
    odd = saved(CLEAN, "it's [a] *; DROP.csv")
    for path in (frame, tmp_path / "edges", "-", io.StringIO(CLEAN), archive / "one", odd):
        assert edges_of(sop.read_graph(path)) == EDGES


@pytest.mark.parametrize("header", ["", "A;B;Overlap\n", "Source;Target;Overlap\n"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("5%", "12.5%", "0.3"), [0.05, 0.125, 0.3]),
        (("5 %", "12,5\xa0%", "100 %"), [0.05, 0.125, 1]),
        (("$1,200.00", " $ 3.50 ", "$.25"), [1200, 3.5, 0.25]),
        (("1.200,00 €", "3,50 €", "7 €"), [1200, 3.5, 7]),
    ],
)
def test_percentages_and_money_are_weights(header, cells, values):
    text = header + 'a;b;"{}"\nb;c;"{}"\nc;d;"{}"\n'.format(*cells)
    for delimiter in ";,":
        graph = sop.read_graph(io.StringIO(text.replace(";", delimiter)))
        assert list(graph.names) == list("abcd")
        assert graph.adjacency.diagonal(1).tolist() == values


def test_a_matrix_may_hold_percentages():
    graph = sop.read_graph(io.StringIO(",a,b,c\na,0%,5%,0\nb,5%,0,7%\nc,0,7%,0\n"))
    assert graph.adjacency.diagonal(1).tolist() == [0.05, 0.07]


@pytest.mark.parametrize(
    ("cell", "cause"), [("£4", r"both \$ and £"), ("1e2%", "'1e2%' is not"), ("%", "'%' is not")]
)
def test_unclear_units_are_refused(cell, cause):
    with pytest.raises(sop.InputError, match=f"line 4: .*{cause}"):
        sop.read_graph(io.StringIO(f"from,to,paid\na,b,$1\nb,c,$2\nc,d,{cell}\n"))


@pytest.mark.parametrize("twin", ["Basil", "basil.", "\uff42asil"])
def test_names_that_look_alike_stay_apart_with_a_note(read, twin):
    graph = read(f"source,target\nbasil,mint\nmint,{twin}\n")
    assert graph.n_nodes == 3
    assert any("look alike" in note and repr(twin) in note for note in graph.notes)


@pytest.mark.parametrize("last", [3, 2**63 - 1, -4, "x"])
def test_names_that_outgrow_their_type_on_the_way(read, edges_of, last):
    rows = [(1, 2), (2, 2**31), (10**17, 1), (2, last)]
    graph = read("from,to\n" + "".join(f"{u},{v}\n" for u, v in rows), directed=True)
    typed = str if last == "x" else int
    assert set(edges_of(graph)) == {(typed(u), typed(v)) for u, v in rows}
