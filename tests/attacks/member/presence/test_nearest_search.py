import numpy as np
from scipy.spatial.distance import cdist

from attacks.member.presence.search import Pool, Tree


def test_without_a_tree_the_nearest_owners_are_exact():
    rng = np.random.default_rng(0)
    points, queries = rng.standard_normal((300, 8), np.float32), rng.standard_normal((50, 8), np.float32)
    found, distances = Pool(points, np.arange(300) // 3).nearest(queries, 2)
    by_owner = cdist(queries, points, "sqeuclidean").reshape(50, 100, 3).min(2)
    assert np.array_equal(found // 3, by_owner.argsort(1)[:, :2])
    assert np.allclose(distances, np.sort(by_owner)[:, :2], atol=1e-4)


def test_a_tree_finds_near_copies_in_small_leaves():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((8192, 16), np.float32)
    pool = Pool(points, np.arange(8192), Tree(points, 6), leaf_points=128)
    found, _ = pool.nearest(points + 0.02 * rng.standard_normal(points.shape, np.float32))
    assert max(map(len, pool.rows.values())) < 256
    assert np.mean(found[:, 0] == np.arange(8192)) > 0.9
