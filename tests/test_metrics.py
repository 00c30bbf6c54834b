import numpy as np

from briskfit.scores import interval, score


def test_scores_count_rows_and_match_the_published_interval():
    result = score(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0]))
    assert (result["accuracy"], result["balanced_accuracy"], result["n"]) == (0.75, 0.5, 4)
    np.testing.assert_allclose(interval(81 / 263, 263), [0.2553, 0.3662], atol=1e-4)
