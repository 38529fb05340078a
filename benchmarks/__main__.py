"""Run every benchmark, or those named, and write their tables to results/benchmarks.md."""

import os
import subprocess
import sys
from pathlib import Path

ALL = (
    *("queries", "solvers", "real_graphs", "shapes", "interfaces", "scale", "reading", "startup"),
    *("jobs", "service", "labelling", "embedding", "cliques", "covariance"),
)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def main(names):
    output = Path("results/benchmarks.md")
    output.parent.mkdir(exist_ok=True)
    failed = []
    with output.open("w") as file:
        for name in names or ALL:
            print(f"Running {name}", file=sys.stderr)
            print(f"\n# {name}", file=file, flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}"]
            if subprocess.run(command, stdout=file, env=os.environ | ONE_THREAD).returncode:
                failed.append(name)
    print(f"Wrote {output}", file=sys.stderr)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
