import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """80 persons' answers, 1 to 5, to A1..A3 and B1..B3. Every category is chosen."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(80, 1)) + rng.normal(size=(80, 6))
    codes = 1 + np.digitize(latent, [-1.2, -0.4, 0.4, 1.2])
    return pd.DataFrame(codes, columns=["A1", "A2", "A3", "B1", "B2", "B3"])
