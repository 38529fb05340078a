"""Timing, peak memory and tables, shared by the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path


def best_time(work, repeats=3):
    """Return the shortest time of `work()` in seconds, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_bytes(code):
    """Run Python `code` in a new process, and return its peak resident memory (Linux)."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", code + report], stdout=subprocess.PIPE, text=True, check=True
    )
    return 1024 * int(done.stdout.split()[-1])


def memory_bytes(setup, work):
    """Run both in a new process; return what `work` adds to resident memory, held and at most."""
    code = f"""
{setup}
import ctypes, pathlib
def resident(field):
    ctypes.CDLL(None).malloc_trim(0)
    return int(pathlib.Path('/proc/self/status').read_text().split(field)[1].split()[0])
before = resident('VmRSS:')
pathlib.Path('/proc/self/clear_refs').write_text('5')  # resets the peak
{work}
print(resident('VmRSS:') - before, resident('VmHWM:') - before)
"""
    done = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True)
    return [1024 * int(kilobytes) for kilobytes in done.stdout.split()[-2:]]


def data_file(relative):
    """Return a file of the public data folder, or None if that is not set up."""
    folder = os.environ.get("SPARSESOP_DATA")
    return Path(folder, relative) if folder and Path(folder, relative).exists() else None


def seconds(value):
    """Return a duration to three figures, in the unit that suits it."""
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def print_header(*titles):
    """Start a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
