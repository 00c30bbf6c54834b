import os
from pathlib import Path

import numpy as np
import pytest
from conftest import picture_folder, process

from briskfit import UserError
from briskfit.data.pictures import decode, parallel

FORM = decode.Form((16, 16))


@pytest.fixture
def paths(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 10)
    monkeypatch.setattr(parallel, "_AT_ONCE", 4)
    monkeypatch.setattr(parallel, "_workers", lambda: 2)
    return sorted(map(str, picture_folder("pictures", 7).rglob("*.png")))


def test_processes_read_what_one_would(paths):
    Path(paths[9]).write_text("torn")
    found = list(parallel.for_each(lambda path: (os.getpid(), decode.decode(path, FORM)), paths))
    assert found.pop(9) is None
    readers, pixels = zip(*found, strict=True)
    assert os.getpid() not in readers
    alone = [decode.decode(path, FORM) for path in paths[:9] + paths[10:]]
    np.testing.assert_array_equal(pixels, alone)


def test_a_refusal_in_another_process_keeps_its_message(paths, monkeypatch):
    monkeypatch.setattr(decode, "MAX_PIXELS", 10)
    with pytest.raises(UserError, match=r"^pictures/blue/0.png is too large: [^\n]*$"):
        list(parallel.for_each(lambda path: decode.decode(path, FORM), paths))


def test_the_workers_end_when_their_parent_is_killed(paths):
    """`process` returns only once nobody holds its pipes."""
    code = f"""import os
from briskfit.data.pictures import parallel
parallel._workers = lambda: 2
for _ in parallel.for_each(lambda path: bytes(10_000), {paths[:1]} * 5_000):
    os.kill(os.getpid(), 9)"""
    assert process("-c", code).code == -9
