"""Find the pictures that are copies of one another, also when resized or saved anew.

Two pictures are copies when their blurred thumbnails nearly agree, and agree far better than either
does with any other picture's. The second test is what spares digits and the frames of a fixed
camera, which have many neighbours at every distance.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from briskfit.data.copies import identical_rows
from briskfit.data.dataset import evenly
from briskfit.data.pictures.blocks import in_blocks

# Distances are root mean squares, in grey levels, between thumbnails of this side.
_SIDE = 8
_NEAR = 7.0
# How many times further off the first picture that is no copy must be. A photo saved at a quarter
# of its size is within 2.5 levels, so past that the gap must grow with the distance.
_GAP = 3.0
# Brightness, and two colour differences that count for less, as JPEG keeps them less well.
_COLOURS = np.array([[0.52, 1.02, 0.2], [-0.17, -0.33, 0.5], [0.5, -0.42, -0.08]], np.float32)
_NEIGHBOURS = 24
_SEARCHED_AXES = 12


def copy_groups(pixels: np.ndarray) -> np.ndarray:
    """For each picture, a number that it shares with its copies alone."""
    _, distinct, identical = np.unique(
        identical_rows(pixels), return_index=True, return_inverse=True
    )
    thumbnails = np.concatenate([_blurred(pixels[rows], _SIDE) for rows in in_blocks(distinct)])
    pairs = _close_pairs(_COLOURS @ thumbnails if pixels.shape[1] == 3 else thumbnails)
    pairs = np.concatenate(
        [block[_are_one_shot(*pixels[distinct[block.T]])] for block in in_blocks(pairs)]
    )
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(distinct),) * 2)
    return connected_components(links, directed=False)[1][identical].astype(np.int64)


def _blurred(pixels: np.ndarray, side: int) -> np.ndarray:
    """rows × channels × side²"""

    def weights(length: int) -> np.ndarray:
        offsets = (np.arange(length)[:, None] + 0.5) / length * side - np.arange(side) - 0.5
        bell = np.exp(-0.5 * (offsets / 0.6) ** 2, dtype=np.float32)
        bell[bell < 1e-6] = 0  # products with subnormal numbers are very slow
        return bell / bell.sum(0)

    rows, channels, height, width = pixels.shape
    small = weights(height).T @ (pixels.astype(np.float32) @ weights(width))
    return small.reshape(rows, channels, side * side)


def _close_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """pairs × 2: enough links to connect each tight cluster that stands apart from the rest."""
    # Of a plain picture, only a difference that is slight beside its own contrast counts as none.
    reach = np.minimum(_NEAR, np.sqrt(thumbnails.var(2).mean(1)) * 0.7)
    points = thumbnails.reshape(len(thumbnails), -1) / np.float32(thumbnails[0].size ** 0.5)
    sample = evenly(points, 2_000)
    axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)[2][:_SEARCHED_AXES]
    shadows = points @ axes.T  # no further apart than the points, and quick to search
    tree = KDTree(shadows, leafsize=64, balanced_tree=False)
    nearest = tree.query(shadows, [2], distance_upper_bound=_NEAR, workers=-1)[0][:, 0]

    pairs = []
    for rows in in_blocks(np.flatnonzero(nearest < reach)):
        least, others = tree.query(
            shadows[rows], _NEIGHBOURS + 1, distance_upper_bound=_NEAR**2, workers=-1
        )
        is_other = (others < len(points)) & (others != rows[:, None])
        apart = np.linalg.norm(points[others % len(points)] - points[rows, None], axis=2)
        apart[~is_other] = np.inf
        order = apart.argsort(1, kind="stable")
        apart, others = (np.take_along_axis(one, order, 1) for one in (apart, others))
        following = np.minimum(apart[:, 1:], least[:, -1:])  # those not found are at least so far
        own = apart[:, :-1]
        is_gap = (own < reach[rows, None]) & (following > np.maximum(_GAP, 0.8 * own) * own)
        is_inside = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
        members = np.where(is_inside, others[:, :-1], len(points))
        for linked in (members[:, 0], members[:, 1], members.min(1)):
            pairs.append(np.stack([rows, linked], axis=1)[linked < len(points)])
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _are_one_shot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Saving and resizing change a picture a little all over, and keep or smooth its grain."""
    change = np.abs(_blurred(first.astype(np.int16) - second, 2 * _SIDE).mean(1))
    has_moved = change.max(1) > np.clip(6 * np.sqrt((change**2).mean(1)), 5, 30)

    greens = (one[:, one.shape[1] // 2].astype(np.int16) for one in (first, second))
    bends = [np.diff(np.diff(green, axis=1), axis=2) for green in greens]  # blind to slopes
    is_grainy = (np.abs(bends[0]) > 2) & (np.abs(bends[1]) > 2)
    agreeing = (is_grainy & ((bends[0] > 0) == (bends[1] > 0))).mean((1, 2))
    grainy = is_grainy.mean((1, 2))
    weaker, stronger = np.sort([np.abs(one).mean((1, 2)) for one in bends], axis=0)
    has_other_grain = (grainy > 0.2) & (agreeing < 0.65 * grainy) & (weaker > 0.8 * stronger)
    return ~has_moved & ~has_other_grain
