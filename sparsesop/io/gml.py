"""What the lists of a GML file mean. networkx refuses repeated edges, which published ones have."""

import re
from html import unescape
from typing import Any

import numpy as np
import pyarrow.compute as pc

from sparsesop.errors import InputError
from sparsesop.graph.edges import EdgeList
from sparsesop.io.arrow import from_numpy, string_buffers, strings, to_numpy
from sparsesop.io.gml_tree import LIST, read_lists
from sparsesop.io.options import Options
from sparsesop.io.records import Fields, record_edges
from sparsesop.io.source import Source
from sparsesop.io.tree import Tree

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_ENTITY = re.compile(r"&#?\w{1,8};")


def read_gml(source: Source, options: Options) -> EdgeList:
    """Read a graph. Nodes are named by their labels if those are distinct, else by their ids."""
    tree, quoted = read_lists(source)
    graphs = tree.named("graph" + LIST)
    graphs = graphs[tree.parents[graphs] < 0]
    if len(graphs) != 1:
        raise InputError(f"{source.name} holds {len(graphs)} graphs. Give a file with one.")
    records, ids, fields = [], [], []
    for kind, needed in (("node", ["id"]), ("edge", ["source", "target"])):
        items = np.append(tree.named(kind), tree.named(kind + LIST))  # the first kind lacks all
        records.append(items := items[tree.parents[items] == graphs[0]])
        problem = f"this {kind} needs its {' and '.join(needed)}."
        ids += [_ids(tree, tree.child(items, key, problem), quoted) for key in needed]
        fields.append(_fields(tree, items, quoted, needed, nested=kind == "node"))
    edges = record_edges(tree, records[1], ids, fields[0], fields[1], options, labels_name=True)
    said = tree.text(tree.child(graphs, "directed")[0])
    edges.directed = str(_number(said or "")).lower() in ("1", "true")  # by default it is not
    edges.two_way = said is not None and not edges.directed
    return edges


def _ids(tree: Tree, items: np.ndarray, quoted: np.ndarray) -> Any:
    """Return values as text, with entities expanded and an integer such as +07 spelled 7."""
    texts = tree.texts(items)
    utf8, offsets = string_buffers(texts)
    odd = (np.diff(offsets) > 1) & ~quoted[items]
    odd[odd] = utf8[offsets[:-1][odd]] <= ord("0")
    odd[offsets.searchsorted(np.flatnonzero(utf8 == ord("&")), "right") - 1] = True
    if not odd.any():
        return texts
    pairs = zip(tree.texts(items[odd]).to_pylist(), quoted[items[odd]].tolist(), strict=True)
    spelled = [str(_READERS[is_quoted](text)) for text, is_quoted in pairs]
    return pc.replace_with_mask(texts, from_numpy(odd), strings(spelled))


def _fields(
    tree: Tree, records: np.ndarray, quoted: np.ndarray, but: list[str], nested: bool
) -> Fields:
    """Return the values in the records, and if `nested` those further in, titled ``graphics.x``."""
    is_list = np.array([name.endswith(LIST) for name in tree.names])
    wanted = np.array([name not in but for name in tree.names]) & (nested | ~is_list)
    rest = np.flatnonzero(wanted[tree.codes])
    lists, owners, paths = records, np.arange(len(records)), np.zeros(len(records), np.int64)
    titles = [""]
    levels: list[Any] = []
    while not levels or len(lists):
        inside = tree.owners(rest, lists)
        items, inside = rest[inside >= 0], inside[inside >= 0]
        steps = from_numpy(paths[inside] * len(tree.names) + tree.codes[items]).dictionary_encode()
        owners, paths = owners[inside], np.add(to_numpy(steps.indices), len(titles), dtype=np.int64)
        for path, code in (divmod(step, len(tree.names)) for step in steps.dictionary.to_pylist()):
            titles.append(titles[path] + tree.names[code].replace(LIST, "."))
        deeper = is_list[tree.codes[items]]
        levels.append([column[~deeper] for column in (items, owners, paths)])
        lists, owners, paths = items[deeper], owners[deeper], paths[deeper]
        if len(lists):  # further in, a key such as id is like any other
            rest = np.flatnonzero(tree.parents >= lists[0])
    items, owners, paths = map(np.concatenate, zip(*levels, strict=True))
    both_forms = [title for title in titles for _ in _READERS]
    codes = 2 * paths + quoted[items]
    return Fields(owners, codes, tree.texts(items), both_forms, _READERS * len(titles))


def _number(word: str) -> Any:
    try:
        return int(word) if _INTEGER.fullmatch(word) else word if word.isdigit() else float(word)
    except ValueError:
        return word


def _string(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text) if "&" in text else text


_READERS = [_number, _string]  # of a bare value, and of a quoted one
