import os

import pytest

import bayesreg as br

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def diabetes():
    return br.load_example("diabetes")
