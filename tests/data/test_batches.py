import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from briskfit.data.augmentation import augment
from briskfit.data.batches import PADDING, Epochs, Resident, ScoringBatches, TrainBatches
from briskfit.settings import Augmentation

SEEDS = st.integers(0, 1000)


def resident(count, rank=0, ranks=1):
    numbers = torch.arange(count)
    return Resident(
        numbers[:, None].float(), numbers, torch.nn.Identity(), torch.device("cpu"), rank, ranks
    )


@given(st.integers(4, 60), st.integers(2, 70), SEEDS)
def test_an_epoch_has_every_row_and_a_batch_depends_on_its_step_alone(count, size, seed):
    def batches():
        return TrainBatches(resident(count), [np.arange(count)], [seed], size, count)

    loader = Epochs(batches())
    epochs = [[labels for _, labels in loader] for _ in range(2)]
    for epoch in epochs:
        assert set(torch.cat(epoch).tolist()) == set(range(count))
        assert sum(map(len, epoch)) <= count + 1
        assert min(map(len, epoch)) > 1
    assert torch.equal(batches().rows(2 * len(loader) - 1), epochs[1][-1])


@given(st.integers(1, 30), st.integers(1, 5))
def test_scoring_counts_each_row_once_over_all_processes(count, ranks):
    shares = [
        ScoringBatches(resident(count, rank, ranks), [np.arange(count)]) for rank in range(ranks)
    ]
    labels = torch.cat([labels for share in shares for _, labels in share])
    assert sorted(labels[labels != PADDING].tolist()) == list(range(count))
    assert len(set(map(len, shares))) == 1


def test_each_augmentation_is_drawn_for_each_picture():
    torch.manual_seed(0)
    batch = torch.randint(1, 256, (1, 3, 12, 10), dtype=torch.uint8).expand(64, -1, -1, -1)
    for how in (
        {"flip": 0.5},
        {"grayscale": 0.5},
        {"shift": 2},
        {"rotation": 20},
        {"erasing": 0.5},
    ):
        changed = augment(batch, Augmentation(**how))
        assert (changed.shape, changed.dtype) == (batch.shape, torch.uint8)
        assert len(changed.unique(dim=0)) > 1, how
    assert torch.equal(augment(batch, Augmentation(flip=1)), batch.flip(3))
    assert len(augment(batch.repeat(8, 1, 1, 1), Augmentation(shift=1)).unique(dim=0)) == 9
