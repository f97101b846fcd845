from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from onwing.learners.base import Sample
from onwing.learners.standardiser import Standardiser
from onwing.study import peers
from onwing.study.peers import PEERS, SUBSAMPLES

pytestmark = pytest.mark.filterwarnings("error")
each_peer = pytest.mark.parametrize("name", PEERS)


def awkward(seed, n=400):
    """The signal lies in a column near 1e9 and in one with gaps and a near copy."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.uniform(size=(3, n))
    X = np.column_stack([1e9 + a, b, b + 1e-10 * noise, np.full(n, 0.1), np.full(n, np.nan)])
    X[rng.random(n) < 0.05, 1:3] = np.nan
    y = 100 * a + 40 * b + rng.normal(0, 3, n)
    return Sample(X, y, rng.uniform(0.2, 1, n), np.arange(n) % 20)


def test_the_standardiser_by_hand():
    X = np.array([[1e9, 7, np.nan], [1e9 + 1, 7, np.nan], [np.nan, 7, np.nan]])
    new = np.array([[1e9 + 0.75, 0, 0], [np.nan, 0, 0], [-np.inf, 0, 0]])
    assert Standardiser.fit(X).transform(new).tolist() == [[0.5], [0], [-1]]


@each_peer
def test_it_learns_through_awkward_columns_and_leaves_them_unchanged(name):
    train, test = awkward(0), awkward(1)
    peer = PEERS[name](train, 0)
    assert np.mean((peer.predict(test.X) - test.y) ** 2) < 0.15 * test.y.var()
    assert peer.leaves is None if name in ("additive_regression", "mlp", "svm") else type(peer.leaves) is int
    assert peer.predict(test.X[:0]).shape == (0,)
    far = peer.predict(np.array([[1e300] * 5, [-1e300] * 5, [np.nan] * 5]))
    assert ((train.y.min() <= far) & (far <= train.y.max())).all()
    np.testing.assert_equal(vars(train), vars(awkward(0)))


@each_peer
def test_it_beats_the_mean_rule_on_a_rare_count(name):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 1000, 3))
    rate, truth = (0.8 / (1 + np.exp(5 - 4 * x[:, 0])) for x in (X, new))
    peer = PEERS[name](Sample(X, rng.poisson(rate), np.ones(1000), np.arange(1000) % 20), 0)
    assert np.mean((peer.predict(new) - truth) ** 2) < 0.7 * truth.var()


@each_peer
def test_weights_count(name):
    rng = np.random.default_rng(0)
    X, trusted = rng.normal(size=(400, 1)), rng.random(400) < 0.5
    y = np.where(trusted, 1, -1) * np.sign(X[:, 0])
    X = np.sign(X)
    peer = PEERS[name](Sample(X, y, np.where(trusted, 1, 0.02), np.arange(400) % 20), 0)
    assert peer.predict(np.array([[-1.0], [1.0]])) == pytest.approx([-1, 1], abs=0.25)


@each_peer
def test_a_seed_gives_one_answer_in_any_thread_and_memory_order(name):
    train = awkward(0, 100)
    samples = [train, replace(train, X=np.asfortranarray(train.X))]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda s: PEERS[name](s, 7).predict(s.X).tolist(), samples))
    assert answers == [PEERS[name](train, 7).predict(train.X).tolist()] * 2


@each_peer
@pytest.mark.parametrize("n", [1, 2, 3, 30])
def test_with_nothing_to_learn_it_predicts_the_mean(name, n):
    train = replace(awkward(0, n), groups=np.zeros(n, int))
    flat = PEERS[name](replace(train, y=np.zeros(n)), 0)
    assert flat.predict(train.X).tolist() == [0] * n
    blind = PEERS[name](replace(train, X=train.X[:, 3:]), 0).predict(train.X[:, 3:])
    assert len(set(blind)) == 1
    if name not in ("bagged_m5p", "random_forest", "mlp"):  # These learn the mean of the rows that they draw.
        assert blind[0] == pytest.approx(np.average(train.y, weights=train.weight))


@each_peer
def test_no_rows_is_refused(name):
    with pytest.raises(ValueError, match="at least one row"):
        PEERS[name](awkward(0, 0), 0)


def test_the_svm_sees_only_its_stated_subsample(monkeypatch):
    seen = []

    class Counting(peers.SVR):
        def fit(self, X, y, sample_weight):
            seen.append(len(X))
            return super().fit(X, y, sample_weight)

    monkeypatch.setattr(peers, "SVR", Counting)
    PEERS["svm"](awkward(0, SUBSAMPLES["svm"] + 500), 0)
    assert max(seen) == SUBSAMPLES["svm"]
