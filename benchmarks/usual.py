"""What a user would write in place of each of briskfit's calls. Each imports what it needs."""

import json
import pickle
from pathlib import Path
from typing import Any


def read(path: str) -> Any:
    import pandas as pd

    return pd.read_csv(path)


def fit(table: Any) -> Any:
    """Histogram boosting, which is the quickest of the peers in tables.py on a large table."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    x = _features(table)
    return HistGradientBoostingClassifier(random_state=0).fit(x, table["y"])


def _features(table: Any) -> Any:
    x = table.drop(columns="y", errors="ignore")
    return x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))


def train(path: str) -> None:
    from sklearn.model_selection import train_test_split

    training, test = train_test_split(read(path), test_size=0.2, random_state=0)
    model = fit(training)
    model.score(_features(test), test["y"])
    Path(f"{path}.pickle").write_bytes(pickle.dumps(model))


def chances(model: str, path: str) -> Any:
    return pickle.loads(Path(model).read_bytes()).predict_proba(_features(read(path)))


def save(probabilities: Any) -> None:
    import pandas as pd

    pd.DataFrame(probabilities).assign(prediction=probabilities.argmax(1)).to_csv("usual.csv")


def evaluate(model: str, path: str) -> None:
    from sklearn.metrics import classification_report, roc_auc_score

    table, fitted = read(path), pickle.loads(Path(model).read_bytes())
    found = fitted.predict_proba(_features(table))
    classification_report(table["y"], fitted.classes_[found.argmax(1)])
    roc_auc_score(table["y"], found[:, 1])


def network() -> Any:
    """The network of briskfit's `images` recipe, in torch's usual memory layout."""
    import torch

    from briskfit.models import ResNet

    return ResNet((3, 32, 32), 10, width=24).to(memory_format=torch.contiguous_format)


def _loader(folder: str, shuffle: bool = False) -> Any:
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    return DataLoader(datasets.ImageFolder(folder, transforms.ToTensor()), 64, shuffle)


def read_pictures(folder: str) -> None:
    for _ in _loader(folder):
        pass


def train_on_pictures(folder: str) -> None:
    """One epoch on as many pictures as briskfit trains on, and a pass over the others."""
    import torch

    net, loader = network(), _loader(folder, shuffle=True)
    optimizer = torch.optim.AdamW(net.parameters())
    for at, (x, y) in enumerate(loader):
        with torch.set_grad_enabled(is_training := at < 0.7 * len(loader)):
            loss = torch.nn.functional.cross_entropy(net.train(is_training)(x), y)
        if is_training:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()


def picture_chances(folder: str) -> Any:
    import torch

    net = network().eval()
    with torch.no_grad():
        return torch.cat([net(x).softmax(1) for x, _ in _loader(folder)]).numpy()


def export(kind: str) -> None:
    """One network, without its preprocessing and without a check."""
    import torch
    from torch import nn

    net, shape = network(), (2, 3, 32, 32)
    if kind == "table":
        net, shape = nn.Sequential(nn.Linear(50, 128), nn.ReLU(), nn.Linear(128, 2)), (2, 50)
    torch.onnx.export(net.eval(), (torch.zeros(shape),), "usual.onnx", verbose=False)


def compare(folder: str) -> Any:
    import pandas as pd

    results = [json.loads(path.read_text()) for path in Path(folder).glob("*/result.json")]
    return pd.json_normalize(results).sort_values("val.accuracy")


def sweep(jobs: int) -> None:
    """The plain iris script in a loop. It saves nothing."""
    import baselines
    import torch
    from sklearn.datasets import load_iris

    x, y = map(torch.tensor, load_iris(return_X_y=True))
    for _ in range(jobs):
        baselines.iris_script(x.float(), y)
