"""Each photo goes through a frozen network once. Its features are kept by its content."""

import copy
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from importlib import metadata

import numpy as np
import torch
from platformdirs import user_cache_path

from briskfit import progress
from briskfit.models.pretrained import Trunk

_BATCH = {"cpu": 16, "cuda": 64, "mps": 32}
_SAVED_EVERY = 64  # photos, which is the most that a kill loses


@torch.no_grad()
def features(trunk: Trunk, pixels: np.ndarray, fills: bool = False) -> np.ndarray:
    """rows × features, wherever the trunk is. With `fills` every batch is full, so that not even a
    photo's last bits depend on its company."""
    device = trunk.mean.device
    found, step = np.empty((len(pixels), trunk.width), np.float32), _BATCH[device.type]
    for start in range(0, len(pixels), step):
        batch = pixels[start : start + step]
        full = np.resize(batch, (step, *batch.shape[1:])) if fills else batch
        x = torch.from_numpy(full).to(device) / 255
        with torch.autocast(device.type, enabled=False):
            found[start : start + step] = trunk(x)[: len(batch)].cpu().numpy()
    return found


def cached_features(
    trunk: Trunk, pixels: np.ndarray, rows: np.ndarray, device: str, bfloat16: bool, label: str
) -> np.ndarray:
    """Those of `rows`. What is not in the user's cache folder yet is computed and put there."""
    found = np.empty((len(rows), trunk.width), np.float32)
    keys = [sha256(pixels[row].tobytes()).digest() for row in rows]
    with _store(trunk, device, bfloat16) as store:
        missing = []
        for at, key in enumerate(keys):
            if kept := store.execute("SELECT value FROM features WHERE key = ?", [key]).fetchone():
                found[at] = np.frombuffer(kept[0], np.float32)
            else:
                missing.append(at)
        if not missing:
            return found
        progress.status(f"{label}: {len(missing):,} go through the frozen network, once.")
        trunk = copy.deepcopy(trunk).to(device)
        trunk.network.to(torch.bfloat16 if bfloat16 else torch.float32)
        with progress.bar(label, len(missing)) as update:
            for start in range(0, len(missing), _SAVED_EVERY):
                block = missing[start : start + _SAVED_EVERY]
                found[block] = features(trunk, pixels[rows[block]], fills=True)
                with store:
                    values = [(keys[at], found[at].tobytes()) for at in block]
                    store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", values)
                update(start + len(block), "")
    return found


@contextmanager
def _store(trunk: Trunk, *arithmetic: object) -> Iterator[sqlite3.Connection]:
    """One file for each network and each way to compute it."""
    versions = [metadata.version(name) for name in ("briskfit", "torch", "timm")]
    name = sha256(repr((trunk.arguments, arithmetic, versions)).encode())
    for tensor in trunk.state_dict().values():
        name.update(tensor.cpu().contiguous().numpy())
    folder = user_cache_path("briskfit") / "features"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    path = folder / f"{name.hexdigest()[:24]}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
            yield store
    except sqlite3.Error as error:
        raise OSError(f"Cannot use the cache {path}: {error}. It may be deleted.") from error
