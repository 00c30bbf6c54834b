import http.client
import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import picture_folder
from hypothesis import given
from hypothesis import strategies as st
from rare_events import QUICK, claims

import briskfit

TestClient = pytest.importorskip("fastapi.testclient").TestClient
from briskfit.serving import make_app  # noqa: E402

ROW = {"amount": 1.5, "age": 40, "region": "north"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return briskfit.train(*QUICK, f"runs_dir={tmp_path_factory.mktemp('runs')}", data=claims())


@pytest.fixture(scope="module")
def client(run):
    with TestClient(make_app(briskfit.load(run), max_bytes=100_000)) as client:
        yield client


@pytest.mark.parametrize("count", [0, 1, 200])
def test_answers_are_the_predictors(client, run, count):
    rows, model = claims(count, seed=1), briskfit.load(run)
    answer = client.post("/predict", json={"rows": rows.to_dict("records")}).json()
    assert (answer["predictions"], answer["classes"]) == (list(model.predict(rows)), model.classes)
    np.testing.assert_allclose(np.ravel(answer["probabilities"]), model.predict_proba(rows).ravel())


def test_the_requests_threshold_overrules_the_servers(run):
    def said(address="/predict", **more):
        answer = TestClient(make_app(briskfit.load(run), 0)).post(
            address, json={"rows": [ROW]} | more
        )
        return answer.json()["predictions"]

    assert (said(), said(threshold=1), said("/predict?threshold=1")) == (
        ["fraud"],
        *[["honest"]] * 2,
    )


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"rows": [ROW | {"amount": "lots"}]}, "amount"),
        ({"rows": [ROW | {"age": [1, 2]}]}, "age"),
        ({"rows": [ROW, {"amount": 1, "age": 3}]}, "region"),
        ({"rows": [{}]}, "region"),
        ({"rows": [ROW], "threshold": 7}, "threshold"),
        ({"rows": [ROW], "treshold": 0.1}, "treshold"),
        ({"rows": ["new.csv"]}, "amount"),
        ({"rows": "new.csv"}, "rows"),
        ("new.csv", "rows"),
    ],
)
def test_bad_input_is_named_and_never_read_as_a_path(client, body, named):
    claims(5).to_csv("new.csv", index=False)
    answer = client.post("/predict", json=body)
    assert (answer.status_code, named in answer.json()["detail"]) == (422, True)


CELLS = st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text()


@given(
    st.lists(st.fixed_dictionaries(dict.fromkeys(ROW, CELLS)), max_size=2), st.sampled_from([1, 40])
)
def test_no_cell_breaks_the_server(client, rows, copies):
    answer = client.post("/predict", content=json.dumps({"rows": rows * copies}))
    assert answer.status_code in (200, 422)


def test_a_gap_and_an_unseen_category_are_answered(client):
    answer = client.post("/predict", json={"rows": [ROW | {"age": None, "region": "west"}]}).json()
    assert (len(answer["predictions"]), "west" in answer["notes"][0]) == (1, True)


def test_a_body_without_a_stated_length_is_limited_too(client):
    assert client.post("/predict", content=iter([b" " * 60_000] * 2)).status_code == 413


def test_the_page_shows_the_models_columns(client):
    body = client.get("/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]
    row = body["content"]["application/json"]["schema"]["properties"]["rows"]["items"]
    assert row["required"] == list(ROW)
    assert sorted(row["properties"]["region"]["examples"]) == ["north", "south"]
    assert client.get("/").status_code == client.get("/health").status_code == 200


def test_pictures_are_uploaded_and_their_names_are_only_names():
    model = briskfit.load(briskfit.train("max_steps=5", data=picture_folder("photos", 5)))
    client, paths = TestClient(make_app(model)), ["photos/red/0.png", "photos/blue/1.png"]
    files = [("files", (paths[0], Path(path).read_bytes())) for path in paths]
    answer = client.post("/predict", files=files).json()
    np.testing.assert_allclose(answer["probabilities"], model.predict_proba(paths))
    broken = client.post("/predict", files=[*files, ("files", ("notes.txt", b"text"))])
    assert (broken.status_code, "read notes.txt" in broken.json()["detail"]) == (422, True)
    for rows in (paths, [paths], [[1, 2], [3]], [[1, 2]], [[[]]]):
        assert client.post("/predict", json={"rows": rows}).status_code == 422
    assert client.post("/predict", files={"files": (None, paths[0])}).status_code == 422


def test_a_port_that_is_taken_is_named(cli, run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        answer = cli("serve", run.path, "--port", taken.getsockname()[1])
    assert (answer.code, "Cannot listen" in answer.err) == (2, True)


def test_the_command_serves_many_clients_on_loopback(run):
    rows = claims(64, seed=2)

    def ask(body, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=60)
        connection.request("POST", "/predict", body, headers)
        with connection.getresponse() as answer:
            return answer.status, answer.read()

    command = [sys.executable, "-m", "briskfit", "serve", run.path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            (port,) = re.findall(r"http://127.0.0.1:(\d+)/predict", server.stderr.readline())
            bodies = [json.dumps({"rows": [row]}) for row in rows.to_dict("records")]
            with ThreadPoolExecutor(32) as pool:
                answers = [json.loads(body) for _, body in pool.map(ask, bodies)]
            assert ask(None, **{"content-length": str(10**9)})[0] == 413  # with none of it sent
            assert ask(bodies[0], host="elsewhere.test")[0] == 400
        finally:
            server.terminate()
    expected = briskfit.load(run).predict_proba(rows)
    np.testing.assert_allclose([one["probabilities"][0] for one in answers], expected, atol=1e-6)
