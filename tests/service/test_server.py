"""The real command, on a loopback port."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest

import sparsesop as sop
from sparsesop.service import Server
from sparsesop.service.limits import HEAD_BYTES

httpx = pytest.importorskip("httpx")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    graph = tmp_path_factory.mktemp("served") / "graph.csv"  # generated requests hit these names
    graph.write_text("source,target\nlime,0\nlime,1\n0,00\n00,000\n000,1\n1,-1\n-1,2\n")
    command = [sys.executable, "-m", "sparsesop", "serve", graph, "--port", "0"]
    options = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"SPARSESOP_TOKEN": "t"}, **options) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving"))
            process.url, process.port = re.search(r"(http://127.0.0.1:(\d+))", line).groups()
            yield process
        finally:
            process.kill()


def test_it_answers_with_the_token_and_holds_its_port(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        assert client.get("/health").status_code == 200
        assert client.get("/similar?node=lime").status_code == 401
        answer = client.get("/similar?node=lime&k=2", headers={"authorization": "Bearer t"})
    assert len(answer.json()["similar"]) == 2
    with pytest.raises(sop.InputError, match="Give another host or port"):
        Server(port=int(server.port))


@pytest.mark.parametrize("start", [b"GET /similar?node=", b"GET /health HTTP/1.1\r\nLong: "])
def test_an_endless_url_or_header_is_cut_off(server, start):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(start.ljust(HEAD_BYTES + 1, b"x"))
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")


def test_a_long_body_is_no_long_head(server):
    headers = {"authorization": "Bearer t", "content-type": "application/json"}
    body = b'{"nodes": ["lime"]}'.ljust(10 * HEAD_BYTES)
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as client:
        assert client.post("/similar", content=body).status_code == 200


def test_generated_requests_get_documented_answers(server, tmp_path):
    pytest.importorskip("schemathesis")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    options = ["-H", "Authorization: Bearer t", "--max-examples", "10", "--seed", "0"]
    done = subprocess.run(
        [*command, *options, "--phases", "coverage,fuzzing"],
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_finishes_a_request_in_flight(server):
    body = b'{"nodes": ["lime"]}'
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /similar HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer t\r\n"
            b"Content-Type: application/json\r\nExpect: 100-continue\r\n"
            b"Content-Length: %d\r\n\r\n" % len(body)
        )
        assert b"100 Continue" in connection.recv(1000)
        server.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            server.wait(1)
        connection.sendall(body)
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")
    assert server.wait(60) == 0
    assert "Traceback" not in server.stderr.read()
