"""What the elements of a GraphML file mean."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from sparsesop.graph.edges import EdgeList
from sparsesop.graph.frames import state_directions
from sparsesop.io.arrow import from_numpy, string_buffers, strings, to_numpy
from sparsesop.io.options import Options
from sparsesop.io.records import Fields, record_edges
from sparsesop.io.source import Source
from sparsesop.io.tree import Tree
from sparsesop.io.xml_tree import Vocabulary, read_xml

VOCABULARY = Vocabulary(
    ("data", "default"),
    ("edge", "node", "graph", "key", "port", "hyperedge"),
    ("source", "target", "key", "id", "directed", "edgedefault", "for", "attr.name", "attr.type"),
)
_TYPES: dict[str, Any] = {
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "boolean": lambda text: text.lower() in ("true", "1"),
}


def read_graphml(source: Source, options: Options) -> EdgeList:
    """Read a graph, whose nodes are named by their ids. Nested graphs are flattened."""
    tree = read_xml(source, VOCABULARY)
    graphs, nodes, links = map(tree.named, ("graph", "node", "edge"))
    outermost = graphs[tree.parents[graphs] < 0]
    if unread := [*outermost[1:2], *tree.named("hyperedge")[:1]]:
        raise tree.fault(min(unread), "a file must hold one graph, and no hyperedge.")
    ids = [
        tree.texts(_required(tree, items, tag, name))
        for items, tag, name in (
            (nodes, "node", "id"),
            (links, "edge", "source"),
            (links, "edge", "target"),
        )
    ]
    of_nodes, of_edges = _fields(tree, {"node": nodes, "edge": links})
    edges = record_edges(tree, links, ids, of_nodes, of_edges, options, labels_name=False)

    stated = tree.child(graphs, "@edgedefault")
    directed = _say(tree, stated, ["directed"], False)
    directed = np.append(np.where(stated < 0, directed[:1], directed), directed[:1].any())
    by_default = directed[tree.owners(links, graphs)]
    state_directions(edges, _say(tree, tree.child(links, "@directed"), ["true", "1"], by_default))
    if not edges.directed and (stated[:1] < 0).all():
        edges.directed, edges.two_way = None, False
    return edges


def _required(tree: Tree, items: np.ndarray, tag: str, name: str) -> np.ndarray:
    return tree.child(items, f"@{name}", f"this <{tag}> has no {name}. Add one.")


def _say(tree: Tree, attributes: np.ndarray, words: list[str], default: Any) -> np.ndarray:
    """Return whether attributes are among `words`, with the default for those that are missing."""
    found, given = np.full(len(attributes), default), attributes >= 0
    found[given] = to_numpy(pc.is_in(tree.texts(attributes[given]), strings(words)))
    return found


def _fields(tree: Tree, records: dict[str, np.ndarray]) -> list[Fields]:
    """Return the data of the nodes and of the edges, each after the defaults of its keys."""
    keys, data, defaults = map(tree.named, ("key", "data", "default"))
    defaults = defaults[tree.owners(defaults, keys) >= 0]
    own_ids = _required(tree, keys, "key", "id")
    key_of_default = tree.owners(defaults, keys)
    used = np.append(own_ids[key_of_default], _required(tree, data, "data", "key"))
    encoded = tree.texts(used).dictionary_encode()
    facts = (tree.child(keys, f"@{name}") for name in ("attr.name", "attr.type", "for"))
    declared = {tree.text(own): rest for own, *rest in zip(own_ids, *facts, strict=True)}
    titles, readers, domains = [], [], []
    for key in encoded.dictionary.to_pylist():
        title, kind, domain = declared.get(key, (-1, -1, -1))
        titles.append(tree.text(title, key))
        readers.append(_TYPES.get(tree.text(kind), str))
        domains.append(tree.text(domain, "all"))

    codes = to_numpy(encoded.indices)
    texts = pc.utf8_trim_whitespace(tree.texts(tree.child(np.append(defaults, data), "text")))
    filled = np.diff(string_buffers(texts)[1]) > 0
    found = []
    for domain, items in records.items():
        applies = np.array([given in (domain, "all") for given in domains], bool)
        owners = np.append(np.full(len(defaults), -1), tree.owners(data, items))
        kept = np.append(applies[codes[: len(defaults)]], owners[len(defaults) :] >= 0) & filled
        found.append(
            Fields(owners[kept], codes[kept], texts.filter(from_numpy(kept)), titles, readers)
        )
    return found
