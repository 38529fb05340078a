"""The service under load from 16 clients on loopback, beside empty FastAPI routes."""

import asyncio
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import numpy as np
import psutil

import sparsesop as sop
from benchmarks.harness import print_header, print_row, seconds

CLIENTS, SECONDS, NODES = 16, 3, 1_000_000
EMPTY = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/async")
async def on_the_loop(): return {}
@app.get("/sync")
def on_a_thread(): return {}
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), log_level="warning", access_log=False)
"""


@contextmanager
def started(*arguments):
    """Run Python with a free loopback port as its last argument; yield the process and the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, *arguments, str(port)]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield psutil.Process(process.pid), port
        finally:
            process.terminate()


async def load(port, path, duration, seed, n_nodes=NODES):
    """Return each request's time and the number of errors. A client waits for each answer."""
    times, errors, end = [], 0, time.perf_counter() + duration
    nodes = iter(np.random.default_rng(seed).integers(n_nodes, size=1_000_000).tolist())

    async def client():
        nonlocal errors
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < end:
            target = path.format(next(nodes))
            writer.write(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            times.append(time.perf_counter() - start)
            errors += not head.startswith(b"HTTP/1.1 200")
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return times, errors


def measure(name, process, port, path, rounds):
    asyncio.run(load(port, path, 1, seed=0))
    for number in range(1, rounds + 1):
        times, errors = asyncio.run(load(port, path, SECONDS, seed=number))
        p50, p99 = map(seconds, np.percentile(times, [50, 99]))
        used = process.memory_info()
        memory = f"{(used.rss - used.shared) / 1e6:.0f} MB"
        print_row(name, f"{len(times) / SECONDS:,.0f}", p50, p99, errors, memory)


def main():
    print_header("Route", "Requests a second", "p50", "p99", "Errors", "Private memory")
    with started("-c", EMPTY) as server:
        measure("empty, `async def`", *server, "/async", 2)
        measure("empty, `def`", *server, "/sync", 1)
    with tempfile.TemporaryDirectory() as folder:
        sop.SumOverPaths(sop.datasets.road(NODES)).save(folder)
        with started("-m", "sparsesop", "serve", folder, "-q", "--port") as server:
            measure("`/similar`", *server, "/similar?node={}&k=10", 6)


if __name__ == "__main__":
    main()
