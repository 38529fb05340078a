"""`sparsesop similar` on a small file, beside the time to import Numba and SciPy."""

import os
import subprocess
import sys
import tempfile

import sparsesop as sop
from benchmarks.harness import best_time, print_header, print_row, seconds


def main():
    similar = ["-m", "sparsesop", "similar", str(sop.datasets.bundled("example.csv")), "tomato"]
    with tempfile.TemporaryDirectory() as empty:

        def timed(arguments, repeats):
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": empty}, "capture_output": True}
            command = [sys.executable, *arguments]
            return best_time(lambda: subprocess.run(command, check=True, **options), repeats)[0]

        imports = timed(["-c", "import numba, scipy.sparse"], 5)
        times = {
            "`import numba, scipy.sparse`": imports,
            "`similar`, very first run": timed(similar, 1),
            "`similar`, later runs": timed(similar, 5),
            "`--help`": timed(["-m", "sparsesop", "--help"], 5),
        }
    print_header("Process", "Time", "Against the import")
    for name, time in times.items():
        print_row(name, seconds(time), f"{time / imports:.1f}x")


if __name__ == "__main__":
    main()
