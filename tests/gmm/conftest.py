import numpy as np
import pytest

from gmmrec.gmm.model import Gmm


@pytest.fixture
def random_gmm():
    def make(random, size, dimension, offset=0.0):
        shape = size, dimension
        return Gmm(random.dirichlet(np.full(size, 5.0)), random.normal(offset, 1, shape), random.uniform(0.5, 2, shape))

    return make
