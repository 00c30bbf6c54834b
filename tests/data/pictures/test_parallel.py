import os
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import picture_folder

from briskfit import UserError
from briskfit.data.pictures import decode, parallel

FORM = decode.Form((16, 16))


@pytest.fixture
def paths(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 10)
    monkeypatch.setattr(parallel, "_AT_ONCE", 4)
    monkeypatch.setattr(parallel, "_workers", lambda: 2)
    return sorted(map(str, picture_folder("pictures", 7).rglob("*.png")))


def test_processes_read_what_one_would_and_draw_nothing(paths):
    Path(paths[9]).write_text("torn")
    state = torch.get_rng_state()
    found = list(parallel.for_each(lambda path: (os.getpid(), decode.decode(path, FORM)), paths))
    assert found.pop(9) is None
    readers, pixels = zip(*found, strict=True)
    assert len(set(readers) - {os.getpid()}) == 2
    alone = [decode.decode(path, FORM) for path in paths[:9] + paths[10:]]
    np.testing.assert_array_equal(pixels, alone)
    assert torch.equal(state, torch.get_rng_state())


def test_a_refusal_in_another_process_keeps_its_message(paths, monkeypatch):
    monkeypatch.setattr(decode, "MAX_PIXELS", 10)
    with pytest.raises(UserError, match=r"^pictures/blue/0.png is too large: [^\n]*$"):
        list(parallel.for_each(lambda path: decode.decode(path, FORM), paths))
