import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparsesop as sop
from sparsesop.service import Limits, create_app
from sparsesop.service.server import check_address

TestClient = pytest.importorskip("fastapi.testclient").TestClient
LIMITS = Limits(k=20, batch=4, body_bytes=500)


def client_of(model, host="localhost", **options):
    return TestClient(create_app(model, **options), base_url=f"http://{host}")


@pytest.fixture(scope="module")
def model():
    return sop.SumOverPaths(sop.datasets.example())


@pytest.fixture(scope="module")
def client(model):
    with client_of(model, limits=LIMITS) as client:
        yield client


def pairs(scored):
    return [(entry["node"], entry["score"]) for entry in scored]


def test_similar(client, model):
    for measure in ("correlation", "covariance"):
        found = client.get(f"/similar?node=olive+oil&k=3&measure={measure}").json()
        assert found["node"] == "olive oil"
        assert pairs(found["similar"]) == model.most_similar("olive oil", 3, measure=measure)
    results = client.post("/similar", json={"nodes": ["lime", "basil"]}).json()["results"]
    assert [result["node"] for result in results] == ["lime", "basil"]
    expected = dict(model.most_similar("basil"))
    assert dict(pairs(results[1]["similar"])) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("measure", ["covariance", "correlation"])
def test_blocks(client, model, measure):
    nodes = ["lime", "basil"]
    found = client.post(f"/{measure}", json={"nodes": nodes}).json()
    np.testing.assert_array_equal(found[measure], getattr(model, measure)(nodes, nodes))
    found = client.get(f"/{measure}", params={"node": nodes, "other": "tomato"}).json()
    np.testing.assert_array_equal(found[measure], getattr(model, measure)(nodes, ["tomato"]))


def test_betweenness_facts_and_metrics(client, model):
    expected = dict(zip(model.graph.names, model.betweenness(), strict=True))
    top = pairs(client.get("/betweenness?k=2").json()["betweenness"])
    assert top == sorted(expected.items(), key=lambda pair: -pair[1])[:2]
    lime = client.get("/betweenness?node=lime").json()["betweenness"]
    assert pairs(lime) == [("lime", expected["lime"])]
    facts = client.get("/model").json()
    assert (facts["n_nodes"], facts["theta"], facts["limits"]["k"]) == (38, model.theta, 20)
    client.get("/secret")
    metrics = client.get("/metrics").text
    assert 'sparsesop_requests_total{path="/model",status="200"} 1.0' in metrics
    assert "secret" not in metrics


def test_integer_names_keep_their_type():
    with client_of(sop.SumOverPaths(sop.Graph.from_edges([7, 8], [8, 9]))) as client:
        assert client.get("/similar?node=7").json()["similar"][0]["node"] == 8
        assert client.post("/covariance", json={"nodes": [7, "8"]}).json()["nodes"] == [7, 8]
        assert client.get("/similar?node=007").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/similar?node=tomatto", None, 404, "Did you mean 'tomato'"),
        ("/similar?node=%ff%00", None, 404, "no node"),
        ("/similar", None, 422, "node: Field required"),
        ("/similar?node=lime&k=0", None, 422, "k: "),
        ("/similar?node=lime&k=21", None, 422, "20"),
        ("/similar?node=lime&k=ten", None, 422, "integer"),
        ("/similar?node=lime&measure=cosine", None, 422, "'covariance'"),
        ("/similar?node=lime&theta=2", None, 422, "theta"),
        ("/similar?node=lime&node=basil", None, 422, "use POST"),
        ("/", None, 404, "/docs"),
        ("/betweenness?node=nobody", None, 404, "nobody"),
        ("/similar", '{"nodes": ["lime", 5]}', 404, "no node"),
        ("/similar", '{"nodes": []}', 422, "at least 1"),
        ("/similar", '{"nodes": [1, 2, 3, 4, 5]}', 422, "at most 4"),
        ("/similar", '{"nodes": ["lime"], "k": true}', 422, "k: "),
        ("/similar", '{"nodes": ["lime"], "k": 21.0}', 422, "20"),
        ("/similar", '{"nodes": ["lime"], "k": NaN}', 422, "k: "),
        ("/similar", '{"nodes": ["lime"], "\\ud800": 1}', 422, ""),
        ("/covariance", '{"nodes": [null]}', 422, "nodes: "),
        ("/covariance", '{"nodes": ', 422, "JSON"),
        ("/covariance", " " * 501, 413, "500 bytes"),
        ("/covariance", [b" " * 300] * 2, 413, "500 bytes"),
    ],
)
def test_refusals_give_the_cause(client, path, body, status, cause):
    content = iter(body) if isinstance(body, list) else body
    headers = {"content-type": "application/json"}
    answer = client.request("POST" if body else "GET", path, content=content, headers=headers)
    assert answer.status_code == status
    assert cause in answer.json()["detail"]


def test_a_token_guards_all_that_tells_about_the_graph(model):
    with client_of(model, "graphs.test", token="sesame") as client:
        assert client.get("/health").json() == {"status": "ok"}
        for path in ("/similar?node=lime", "/model", "/metrics", "/betweenness"):
            for header, status in [("", 401), ("Bearer sesam", 401), ("Bearer sesame", 200)]:
                assert client.get(path, headers={"authorization": header}).status_code == status


def test_without_a_token_only_loopback_names_are_answered(client):
    for host, status in [("localhost.test", 403), ("127.0.0.1:80", 200), ("[::1]:80", 200)]:
        assert client.get("/similar?node=lime", headers={"host": host}).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
def test_other_addresses_need_a_token(host):
    """The check only parses these addresses; nothing is bound or contacted."""
    with pytest.raises(sop.InputError, match="needs a token"):
        check_address(host, 80, None)
    with pytest.raises(sop.InputError, match="token is not usable"):
        check_address(host, 80, "")
    assert check_address(host, 80, "sesame")[1][1] == 80


@pytest.fixture
def slow(monkeypatch):
    """Make the covariance wait for an event, and hand that over with one for its start."""
    started, release = threading.Event(), threading.Event()

    def arm():
        def wait(self, rows, columns):
            started.set()
            release.wait(60)
            return np.zeros((1, 1))

        monkeypatch.setattr(sop.SumOverPaths, "covariance", wait)
        return started, release

    yield arm
    release.set()


@pytest.mark.parametrize(("threads", "status"), [(2, 200), (1, 503)])
def test_a_slow_query_holds_up_nobody(model, slow, threads, status):
    limits = Limits(threads=threads, queue=0)
    with client_of(model, limits=limits) as client, ThreadPoolExecutor() as pool:
        started, release = slow()
        waiting = pool.submit(client.get, "/covariance?node=lime")
        started.wait(60)
        assert client.get("/similar?node=lime").status_code == status
        assert client.get("/health").status_code == 200
        assert not waiting.done()
        release.set()
        assert waiting.result().status_code == 200


def test_more_slow_queries_than_cores_hold_up_nobody(model, slow, monkeypatch):
    monkeypatch.setattr("sparsesop.service.pool.cpu_count", lambda: 1)
    with client_of(model) as client, ThreadPoolExecutor(5) as pool:
        _, release = slow()
        waiting = [pool.submit(client.get, "/covariance?node=lime") for _ in range(5)]
        while "sparsesop_queries 5.0" not in client.get("/metrics").text:
            assert not any(future.done() for future in waiting)
        assert client.get("/similar?node=lime").status_code == 200
        release.set()
        assert {future.result().status_code for future in waiting} == {200}


def test_a_late_query_is_answered_at_once_and_frees_its_place_later(model, slow):
    with client_of(model, limits=Limits(seconds=0.05)) as client:
        _, release = slow()
        answer = client.get("/covariance?node=lime")
        assert answer.status_code == 504
        assert "0.05 seconds" in answer.json()["detail"]
        release.set()
        for _ in range(1000):
            if idle := "sparsesop_queries 0.0" in client.get("/metrics").text:
                break
            time.sleep(0.01)
        assert idle


def test_many_clients_each_get_their_own_answer(client, model):
    def ask(node):
        return pairs(client.get("/similar", params={"node": node}).json()["similar"])

    nodes = list(model.graph.names) * 4
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, nodes)) == [model.most_similar(node) for node in nodes]


def test_the_application_outlives_its_event_loop(model):
    client = client_of(model)
    for _ in range(3):
        assert client.get("/similar?node=lime").status_code == 200  # a new loop each time
        with client:
            assert client.get("/similar?node=lime").status_code == 200
