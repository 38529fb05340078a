"""A weighted undirected graph written in each format, for the readers' benchmark and tests.

A writer takes the number of nodes and a list of (u, v, weight) with 1 <= v < u <= n, and returns
the file's bytes.
"""

from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import scipy.io
import scipy.sparse


def _text(head, line, edges, tail=""):
    return (head + "".join(line.format(*edge) for edge in edges) + tail).encode()


def _saved(save):
    stream = BytesIO()
    save(stream)
    return stream.getvalue()


def _both_ways(edges):
    return [*edges, *((v, u, weight) for u, v, weight in edges)]


def _matrix(n, edges):
    rows, columns, values = map(np.array, zip(*_both_ways(edges), strict=True))
    return scipy.sparse.csr_array((values, (rows - 1, columns - 1)), shape=(n, n))


def table(n, edges):
    return _text("source,target,weight\n", "{},{},{}\n", edges)


def konect(n, edges):
    return _text(f"% sym posweighted\n% {len(edges)} {n} {n}\n", "{}\t{}  {} \n", edges)


def networkx_list(n, edges):
    return _text("", "{} {} {{'weight': {}}}\n", edges)


def parquet(n, edges):
    columns = dict(zip(("source", "target", "weight"), zip(*edges, strict=True), strict=True))
    return _saved(lambda stream: pyarrow.parquet.write_table(pa.table(columns), stream))


def matrix_market(n, edges):
    banner = "%%MatrixMarket matrix coordinate real symmetric\n"
    return _text(f"{banner}{n} {n} {len(edges)}\n", "{} {} {}\n", edges)


def sorted_matrix_market(n, edges):
    """Both arcs of each edge, in the order of a CSR matrix."""
    return _saved(lambda stream: scipy.io.mmwrite(stream, _matrix(n, edges), symmetry="general"))


def npz(n, edges):
    return _saved(lambda stream: scipy.sparse.save_npz(stream, _matrix(n, edges)))


def matlab(n, edges):
    return _saved(lambda stream: scipy.io.savemat(stream, {"A": _matrix(n, edges)}))


def gml(n, edges):
    nodes = "".join(f" node [ id {node} ]\n" for node in range(1, n + 1))
    return _text(f"graph [\n{nodes}", " edge [ source {} target {} weight {} ]\n", edges, "]\n")


def graphml(n, edges):
    head = '<graphml>\n<key id="w" for="edge" attr.name="weight" attr.type="double"/>\n'
    head += '<graph edgedefault="undirected">\n'
    head += "".join(f'<node id="{node}"/>\n' for node in range(1, n + 1))
    line = '<edge source="{}" target="{}"><data key="w">{}</data></edge>\n'
    return _text(head, line, edges, "</graph>\n</graphml>\n")


def pajek(n, edges):
    nodes = "".join(f'{node} "{node}" 0.5 0.25\n' for node in range(1, n + 1))
    return _text(f"*Vertices {n}\n{nodes}*Edges\n", "{} {} {}\n", edges)


def metis(n, edges):
    lists = [[] for _ in range(n)]
    for u, v, weight in _both_ways(edges):
        lists[u - 1].append(f"{v} {weight}")
    return _text(f"{n} {len(edges)} 1\n", "{}\n", [[" ".join(row)] for row in lists])


def dimacs(n, edges):
    return _text(f"c edges\np edge {n} {len(edges)}\n", "e {} {} {}\n", edges)


def dimacs_paths(n, edges):
    return _text(f"p sp {n} {2 * len(edges)}\n", "a {} {} {}\n", _both_ways(edges))


def dimacs_binary(n, edges):
    """The format has no weights."""
    lower = np.zeros((n, n), bool)
    for u, v, _ in edges:
        lower[u - 1, v - 1] = True
    preamble = f"c edges\np edge {n} {len(edges)}\n"
    rows = [np.packbits(lower[i, : i + 1]).tobytes() for i in range(n)]
    return f"{len(preamble)}\n{preamble}".encode() + b"".join(rows)


def tntp(n, edges):
    head = f"<NUMBER OF NODES> {n}\n<NUMBER OF LINKS> {2 * len(edges)}\n<END OF METADATA>\n"
    head += "~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\t;\n"
    return _text(head, "\t{}\t{}\t900\t{}\t1\t;\n", _both_ways(edges))


def netkit(n, edges):
    return _text("", "{},{},{}\n", edges)


WRITERS = {
    "table.csv": table,
    "out.konect": konect,
    "networkx.edgelist": networkx_list,
    "table.parquet": parquet,
    "matrix.mtx": matrix_market,
    "sorted.mtx": sorted_matrix_market,
    "matrix.npz": npz,
    "matrix.mat": matlab,
    "graph.gml": gml,
    "graph.graphml": graphml,
    "pajek.net": pajek,
    "metis.graph": metis,
    "dimacs.clq": dimacs,
    "dimacs.gr": dimacs_paths,
    "dimacs.clq.b": dimacs_binary,
    "roads.tntp": tntp,
    "netkit.rn": netkit,
}
