"""The supplement's propositions and lemma, on random discrete distributions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
SIZES = st.integers(2, 4)


@pytest.fixture(scope="module")
def Joint(execute):
    return execute("method", only="import numpy|class Joint").Joint


def test_known_entropies(Joint):
    world = Joint(np.ones((2, 4)))
    a, b = np.indices((2, 4))
    assert world.entropy(a, b) == pytest.approx(np.log(8))
    assert world.information((a,), (b,)) == pytest.approx(0)
    assert world.information((a, b), ((a + b) % 2,)) == pytest.approx(np.log(2))


@given(RNGS, SIZES, SIZES)
def test_proposition_1(Joint, rng, values, codes):
    world = Joint(rng.random((values, codes, codes)) ** 4)
    y, z1, z2 = np.indices(world.p.shape)
    both = world.information((y,), (z1, z2))
    assert both == pytest.approx(world.information((y,), (z1 - z2, z1)))
    assert both > world.information((y,), (z1 - z2,))


@given(RNGS, SIZES, SIZES)
def test_proposition_2(Joint, rng, codes, images):
    one = rng.random((codes, images)) ** 4
    world = Joint(np.multiply.outer(one, one))
    z1, x1, z2, x2 = np.indices(world.p.shape)
    left = world.information((x1,), (z1,)) + world.information((x2,), (z2,))
    rest = world.entropy(z1, given=(z1 - z2,)) - world.entropy(z1, given=(z1 - z2, x1, x2))
    assert left == pytest.approx(world.information((x1, x2), (z1 - z2,)) + rest)


@given(RNGS, SIZES, SIZES)
def test_lemma_1(Joint, rng, classes, symbols):
    world = Joint(rng.random((classes, symbols)))
    d, x = np.indices(world.p.shape)

    def bound(q):
        return world.entropy(d) + (world.p * np.log(q / q.sum(0))).sum()

    assert bound(rng.random(world.p.shape)) < world.information((x,), (d,))
    assert bound(world.p) == pytest.approx(world.information((x,), (d,)))
