"""`sparsesop similar` on small files, beside the time to import Numba and SciPy."""

import os
import subprocess
import sys
import tempfile

import sparsesop as sop
from benchmarks.harness import best_time, data_file, print_header, print_row, seconds

FILES = (
    "formats/asoiaf-book1-edges.csv",
    "roads/rome99.gr",
    "formats/out.opsahl-usairport.gz",
    "roads/Sydney_net.tntp.gz",
    "large/facebook_combined.txt.gz",
    "large/wiki-Vote.txt.gz",
)


def main():
    files = [sop.datasets.bundled("example.csv"), *filter(None, map(data_file, FILES))]
    with tempfile.TemporaryDirectory() as scratch:
        # Bytecode is cached, as after any pip install. Without it the import looks far slower.
        env = os.environ | {"PYTHONPYCACHEPREFIX": scratch, "PYTHONDONTWRITEBYTECODE": ""}

        def timed(arguments, repeats, kernels="shared"):
            cache = {"NUMBA_CACHE_DIR": os.path.join(scratch, kernels)}
            options = {"env": env | cache, "capture_output": True, "check": True}
            command = [sys.executable, *arguments]
            return best_time(lambda: subprocess.run(command, **options), repeats)[0]

        timed(["-m", "sparsesop", "similar", "example", "tomato"], 1)
        imports = timed(["-c", "import numba, scipy.sparse"], 5)
        print(f"import numba, scipy.sparse: {seconds(imports)}")
        print(f"sparsesop --help: {seconds(timed(['-m', 'sparsesop', '--help'], 3))}")
        print_header("File", "Edges", "Very first run", "Later runs")
        for file in files:
            graph = sop.read_graph(file)
            node = graph.names[graph.indices[len(graph.indices) // 2]]
            similar = ["-m", "sparsesop", "similar", str(file), str(node)]
            times = (timed(similar, repeats, file.name) for repeats in (1, 3))
            cells = (f"{seconds(time)} ({time / imports:.1f}x)" for time in times)
            print_row(file.name, f"{graph.n_edges:,}", *cells)


if __name__ == "__main__":
    main()
