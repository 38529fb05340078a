"""GML and GraphML: against a DOM, a regular expression and networkx."""

import io
import random
import re
from itertools import takewhile
from xml.dom.expatbuilder import parseString

import networkx as nx
import numpy as np
import pytest

import sparsesop as sop
from sparsesop.io import gml_tree, source, xml_tree
from sparsesop.io.graphml import VOCABULARY

N_DOCUMENTS = 150
TAGS = ["node", "edge", "data", "default", "graph", "hyperedge", "hyperedgy", "y:node", "a.b-_1"]
ATTRIBUTES = ["id", "key", "source", "attr.name", "attr.namf", "edgedefault", "xmlns:y", "i"]
BLANKS = [" ", "\n", "\t ", "\r\n", "\r"]
CHARACTERS = [
    *BLANKS, "a", "07", "é", "中", "\U0001f600", "\ufffd", "\x7f", "\x85", "]", "]]a", "a>", "=/",
    "&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#10;", "&#13;", "&#x9;", "&#00065;", "&#xe9;",
    "&#x7FF;", "&#x800;", "&#xD7FF;", "&#xFFFD;", "&#x10000;", "&#x10FFFF;",
]  # fmt: skip
MARKUP = ["<!-- <edge/> & - -->", "<!---->", "<![CDATA[<a>&amp;]]\r\n]]]>", "<![CDATA[]]>", "\"'"]
PROLOGS = ["", "\ufeff", '<?xml version="1.0" encoding="UTF-8"?>\r\n<!-- é -->', "<!DOCTYPE a>"]
KEYS = '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>4</default></key>'
BODY = '<graph edgedefault="directed"><node id="é"/><node id="b"/>%s</graph>'
XML = f"<graphml>{KEYS}{BODY}</graphml>"
ARC = '<edge source="b" target="é">%s</edge>'
PLAIN = XML % ARC % ""
GML = "graph [ directed 1 node [ id 1 ] node [ id 2 ] %s ]"


@pytest.fixture(params=["small", "large"])
def _size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(source, "LARGE_FILE", 0)
        monkeypatch.setattr(source, "BLOCK_SIZE", 50)
        monkeypatch.setattr(gml_tree, "ITEMS_PER_CALL", 3)


def element(rng, depth=0):
    def some(choices, most):
        return "".join(rng.choices(choices, k=rng.randint(0, most)))

    tag = rng.choice(TAGS) if depth else "graph"
    text = "<" + tag
    for name in rng.sample(ATTRIBUTES, rng.randint(0, 3)):
        quote, other = rng.sample("\"'", 2)
        value = some([*CHARACTERS, other, "]]>"], 3)
        text += (
            f"{rng.choice(BLANKS)}{name}{some(BLANKS, 1)}={some(BLANKS, 1)}{quote}{value}{quote}"
        )
    if rng.random() < 0.2:
        return f"{text}{some(BLANKS, 1)}/>"
    children = [element(rng, depth + 1) for _ in range(rng.randint(0, 3 - depth))]
    content = "".join(some(CHARACTERS + 3 * MARKUP, 3) + child for child in [*children, ""])
    return f"{text}{some(BLANKS, 1)}>{content}</{tag}{some(BLANKS, 1)}>"


def wanted_by_dom(node, in_leaf=False):
    """Return the wanted elements below a DOM node, each as (tag, attributes, children)."""
    found = []
    for child in node.childNodes:
        if child.nodeType != child.ELEMENT_NODE:
            continue
        if in_leaf or child.tagName not in VOCABULARY.leaves + VOCABULARY.branches:
            found += wanted_by_dom(child, in_leaf)
            continue
        is_leaf = child.tagName in VOCABULARY.leaves
        own = {f"@{k}": v for k, v in child.attributes.items() if k in VOCABULARY.attributes}
        if is_leaf:
            last = takewhile(
                lambda part: part.nodeType != part.ELEMENT_NODE, child.childNodes[::-1]
            )
            texts = [part.data for part in last if part.nodeType != part.COMMENT_NODE]
            own["text"] = "".join(texts[::-1])
        found.append((child.tagName, own, wanted_by_dom(child, is_leaf)))
    return found


def wanted_by_tree(tree, parent=-1):
    items = [(i, tree.names[tree.codes[i]]) for i in np.flatnonzero(tree.parents == parent)]
    fields = {name: tree.text(i) for i, name in items if name[0] == "@" or name == "text"}
    return fields, [(name, *wanted_by_tree(tree, i)) for i, name in items if name not in fields]


def test_the_tree_holds_what_a_dom_holds():
    rng = random.Random(0)
    for _ in range(N_DOCUMENTS):
        data = (rng.choice(PROLOGS) + element(rng)).encode()
        tree = xml_tree.read_xml(source.Source(io.BytesIO(data)), VOCABULARY)
        assert wanted_by_tree(tree)[1] == wanted_by_dom(parseString(data, namespaces=False))


@pytest.mark.usefixtures("_size")
def test_gml_is_cut_as_a_regular_expression_cuts_it():
    item = re.compile(r'(\])|([A-Za-z_][\w.-]*+)\s*+(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))|#.*|(\S)')
    pieces = [
        "a [",
        "]",
        "]",
        'b "x ] # \n\xa0é"',
        'é""',
        "_c.1-é -1.5e3 ",
        "d\xa0#fà\xa0",
        '# " [\n',
        "\n\t",
    ]
    rng, n_read = random.Random(0), 0
    for _ in range(500):
        text = (
            "g["
            + "".join(rng.choices([*pieces * 3, '"', "[", "e ", "1"], k=rng.randint(0, 6)))
            + "]\n"
        )
        expected, stack = [], [-1]
        for closing, key, opening, string, bare, stray in item.findall(text):
            if stray or (closing and len(stack) == 1):
                stack = []
                break
            if key:
                expected.append((key + " [" * len(opening), stack[-1], string or bare))
            stack = stack[:-1] if closing else stack + [len(expected) - 1] * len(opening)
        if stack != [-1]:
            with pytest.raises(sop.InputError, match="truncated"):
                gml_tree.read_lists(source.Source(io.StringIO(text)))
            continue
        tree, _ = gml_tree.read_lists(source.Source(io.StringIO(text)))
        names = [tree.names[code] for code in tree.codes]
        assert list(zip(names, tree.parents, tree.values.to_pylist(), strict=True)) == expected
        n_read += 1
    assert n_read > 50


@pytest.mark.usefixtures("_size")
@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
@pytest.mark.parametrize("seed", range(6))
def test_what_networkx_writes(tmp_path, write, seed):
    rng, graph = random.Random(seed), nx.gnm_random_graph(25, 60, seed, directed=seed % 2 == 1)
    for *_, data in graph.edges(data=True):  # mixed types give GraphML two keys of one name
        data |= {"note": "<&>"} if rng.random() < 0.5 else {}
        data["weight"] = rng.choice([rng.randint(1, 9), rng.lognormvariate(0, 9)])
    for _, data in graph.nodes(data=True):
        data |= rng.sample([{"x": rng.random()}, {"kind": '"ç" & <d>'}, {"kind": "7"}], 1)[0]
    names = rng.sample(range(-50, 50), 25)
    graph = nx.relabel_nodes(graph, lambda i: names[i] if seed < 2 else f"'{names[i]}\" <Zoë>")
    write(graph, tmp_path / "graph")
    found = sop.read_graph(tmp_path / "graph")
    assert (found.names, found.directed) == (list(graph), graph.is_directed())
    assert found.indices_of(list(graph)).tolist() == list(range(25))
    assert (found.adjacency != nx.to_scipy_sparse_array(graph)).nnz == 0
    assert found.node_attributes["kind"].tolist() == [kind for _, kind in graph.nodes("kind")]
    np.testing.assert_equal(found.node_attributes["x"], [x for _, x in graph.nodes("x", np.nan)])
    assert "ignored the edges' 'note'" in found.notes


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>{PLAIN}'.encode(encoding)


SPELLINGS_OF_ONE_ARC = {
    "the key's default": PLAIN,
    "an empty value": XML % ARC % '<data key="w"> </data>',
    "CDATA and comments": XML.replace(">4<", ">9<")
    % ARC
    % '<data key="w"> <![CDATA[4]]><!--1-->&#46;0</data>',
    "the key last": f"<graphml>{BODY % ARC % ''}{KEYS}</graphml>",
    "a prefix": re.sub(r"<(/?)", r"<\1g:", PLAIN).replace("ml>", 'ml xmlns:g="g">', 1),
    "foreign elements": XML % ARC % '<y:edge/><data key="y"><edge/><node id="b"/></data>',
    "an instruction": XML % ARC % "<?edge weight?>",
    "Latin-1": declared("ISO-8859-1"),
    "Windows": declared("windows-1252"),
    "UTF-16": declared("UTF-16"),
    "a DTD": '<!DOCTYPE graphml SYSTEM "graphml.dtd">' + XML % ARC % "<!-- &e; -->",
    "a DTD's default": '<!DOCTYPE graphml [<!ATTLIST edge source CDATA "b">]>'
    + XML % '<edge target="é"/>',
    "its own direction": PLAIN.replace('"directed"', '"undirected"').replace(
        "<edge", '<edge directed="true"'
    ),
    "a nested graph": PLAIN.replace('"directed"', '"undirected"')
    .replace('<node id="b"/>', '<node id="b"><graph edgedefault="directed">')
    .replace("</edge>", "</edge></graph></node>"),
    "deep": XML % ARC % ("<a>" * 300 + "</a>" * 300),
}


@pytest.mark.usefixtures("_size")
@pytest.mark.parametrize("spelling", SPELLINGS_OF_ONE_ARC)
def test_graphml_spellings(read, edges_of, spelling):
    graph = read(SPELLINGS_OF_ONE_ARC[spelling], "a.graphml")
    assert (graph.names, edges_of(graph), graph.directed) == (["é", "b"], {("b", "é"): 4}, True)


@pytest.mark.usefixtures("_size")
def test_graphml_as_a_stream_of_text():
    assert sop.read_graph(io.StringIO(declared("UTF-16").decode("utf-16"))).names == ["é", "b"]


@pytest.mark.usefixtures("_size")
def test_data_belongs_to_its_own_element(read):
    own, *others = (f'<data key="k">{value}</data>' for value in "abc")
    inner = own + "<port>{}</port><graph>{}</graph>".format(*others)
    graph = read(XML % f'<node id="c">{inner}</node>{ARC % ""}')
    assert graph.node_attributes["k"].tolist() == [None, None, "a"]


@pytest.mark.usefixtures("_size")
def test_gml_spellings(read, edges_of):
    node = 'node [ id "a&amp;b" g [ id 5 h [ x -1 ] ] ]'
    graph = read(
        GML % f'{node} edge [ source +01 target "a&#38;b" g [ w 1 ] length +INF length 2 ]'
    )
    assert (graph.names, edges_of(graph)) == (["1", "2", "a&b"], {("1", "a&b"): 2})
    assert {key: values[2] for key, values in graph.node_attributes.items()} == {
        "g.id": 5,
        "g.h.x": -1,
    }


@pytest.mark.usefixtures("_size")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XML % '\r<edge source="b"/>', "line 2: this <edge> has no target"),
        (XML % '\r\n<edge source="b" target="c"/>', "line 2: this edge ends at 'c'"),
        (XML % '<node id="b"/>', "two nodes with the id 'b'"),
        (XML % "\n<hyperedge/>", "line 2: .* no hyperedge"),
        (XML % "</graph><graph>", "one graph"),
        (XML % ARC % "<data/>", "has no key"),
        (XML % ARC % '<data key="w">1e-999</data>', "'b' to 'é' has weight '1e-999'"),
        (XML % ("\n" + ARC % '<data key="w">-1</data>'), "line 2: .* negative"),
        (XML % "", "has no edge"),
        ("<graphml/>", "has no edge"),
        (PLAIN + "<a/>", "malformed"),
        (
            '<!DOCTYPE graphml SYSTEM "a.dtd">\n' + PLAIN.replace("é", "&eacute;"),
            "line 2: &eacute;",
        ),
        (GML % "", "has no edge"),
        ("graph [ ]", "has no edge"),
        (GML % "\nedge 1", "line 2: this edge needs its source and target"),
        (GML % "edge [ source 1 target 2 w 1 ]\nedge [ source 2 target 1 ]", "line 2: .* no 'w'"),
        (GML % "edge [ source 1 target 2 weight x ]", "weight 'x', not a"),
        (GML % ("a [" * 40 + "]" * 40), "expected a key"),
        (GML % "] graph [", "2 graphs"),
    ],
)
def test_bad_files(read, text, message):
    with pytest.raises(sop.InputError, match=message):
        read(text)
