import numpy as np
import pytest
from cli.conftest import cli  # noqa: F401
from scipy import ndimage as ndi
from skimage import data
from skimage.transform import resize


@pytest.fixture(scope="session")
def face():
    """`face(person, take)`: a bundled face, moved a little and noisy."""
    bundled = data.lfw_subset()[:100]

    def photograph(person, take=0):
        rng = np.random.default_rng([person, take])
        moved = ndi.shift(resize(bundled[person], (56, 46), order=3), rng.uniform(-1, 1, 2), mode="nearest")
        return np.rint(240 * moved + rng.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8)

    return photograph


@pytest.fixture(scope="session")
def textures():
    return {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
