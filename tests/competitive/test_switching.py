"""What docs/switching.md says of MiniSom's grids."""

import numpy as np
import pytest
from minisom import MiniSom
from scipy.spatial.distance import pdist

from fastpr import SOM, backend


@pytest.mark.parametrize(("x", "y"), [(4, 5), (5, 4), (3, 3), (4, 4)])
def test_minisoms_hexagonal_grid_is_our_transpose(x, y):
    theirs = np.stack(MiniSom(x, y, 1, topology="hexagonal").get_euclidean_coordinates(), axis=2)
    theirs = theirs.transpose(1, 0, 2)[:, :: 1 if y % 2 else -1]
    ours = SOM((y, x), n_epochs=0).fit(np.eye(3)).positions_
    np.testing.assert_allclose(pdist(ours), pdist(theirs.reshape(-1, 2)), atol=1e-6)


def test_minisoms_bubble_of_sigma_2_is_our_square_of_radius_1():
    peer = MiniSom(6, 7, 2, sigma=2, neighborhood_function="bubble", random_seed=0)
    start, row = peer.get_weights().reshape(-1, 2).copy(), np.array([0.3, 0.4])
    peer.update(row, peer.winner(row), 0, 1)
    positions = np.indices((6, 7)).reshape(2, -1).T
    ours = backend.competitive_epoch(
        [row], start, positions=positions, learning_rate=0.5, radius=1, neighborhood="square"
    )
    np.testing.assert_allclose(ours, peer.get_weights().reshape(-1, 2))
