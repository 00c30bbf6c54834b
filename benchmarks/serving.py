"""Times `briskfit serve` and `model.predict` on one row, and checks the server under load.

    python benchmarks/serving.py [--clients 32] [--seconds 15]

The model has 15 members and 30 columns. Memory is read from /proc, so this needs Linux.
"""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import briskfit

ROWS = 2_000
ROUNDS = 5


def table() -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"number {at}": random.normal(size=ROWS) for at in range(20)})
    frame = frame.assign(**{f"kind {at}": random.choice(list("abcde"), ROWS) for at in range(10)})
    return frame, np.where(frame["number 0"] + random.normal(size=ROWS) > 2, "rare", "usual")


def median_ms(call: Callable[[int], object], times: int = 500) -> float:
    taken = []
    for at in range(times):
        start = time.perf_counter()
        call(at)
        taken.append(time.perf_counter() - start)
    return 1000 * statistics.median(taken)


def ask(connection: http.client.HTTPConnection, row: dict[str, Any]) -> dict[str, Any]:
    body = json.dumps({"rows": [row]}).encode()
    connection.request("POST", "/predict", body, {"content-type": "application/json"})
    return json.load(connection.getresponse())


def megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def measure(model: Any, frame: pd.DataFrame, pid: int, port: int, options: Any) -> int:
    """Returns the number of wrong answers."""
    rows, labels, chances = (
        frame.to_dict("records"),
        model.predict(frame),
        model.predict_proba(frame),
    )
    alone = http.client.HTTPConnection("127.0.0.1", port)
    print(f"one request, alone: {median_ms(lambda at: ask(alone, rows[at])):.2f} ms")

    def client(seed: int) -> list[tuple[float, bool]]:
        connection, seen = http.client.HTTPConnection("127.0.0.1", port), []
        random, end = np.random.default_rng(seed), time.monotonic() + options.seconds / ROUNDS
        while (start := time.monotonic()) < end:
            answer = ask(connection, rows[at := random.integers(ROWS)])
            taken, gap = time.monotonic() - start, abs(answer["probabilities"] - chances[at]).max()
            seen.append((taken, answer["predictions"] != [labels[at]] or gap > 1e-5))
        connection.close()
        return seen

    wrong = 0
    with ThreadPoolExecutor(options.clients) as pool:
        for turn in range(ROUNDS):
            seeds = range(turn * options.clients, (turn + 1) * options.clients)
            taken, is_wrong = np.concatenate(list(pool.map(client, seeds))).T
            wrong += int(is_wrong.sum())
            print(
                f"{options.clients} clients: {len(taken) * ROUNDS / options.seconds:,.0f} answers "
                f"a second, {is_wrong.sum():.0f} wrong, {1000 * np.median(taken):.1f} ms with the "
                f"wait, {megabytes(pid):.1f} MB"
            )
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=15)
    options, (frame, labels) = parser.parse_args(), table()
    with tempfile.TemporaryDirectory() as folder:
        settings = ("repeats=3", "epochs=2", "metric=f1", f"runs_dir={folder}")
        run = briskfit.train(*settings, data=(frame, labels), quiet=True)
        model, rows = briskfit.load(run), frame.to_dict("records")
        print(f"predict, a dict: {median_ms(lambda at: model.predict(rows[at])):.2f} ms")
        print(f"predict, a frame: {median_ms(lambda at: model.predict(frame[at : at + 1])):.2f} ms")
        command = [sys.executable, "-m", "briskfit", "serve", run.path, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.findall(r":(\d+)/predict", server.stderr.readline())[0])
                return bool(measure(model, frame, server.pid, port, options))
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
