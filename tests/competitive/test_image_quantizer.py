import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_sample_image

from fastpr import ImageQuantizer

PHOTO = load_sample_image("china.jpg")[::2, ::2]


@pytest.mark.parametrize("block", [1, 4, (2, 5)])
@pytest.mark.parametrize(
    "image", [PHOTO[:13, :7], PHOTO[:9, :10, 0], PHOTO[:1, :1], PHOTO[:6, :6, :1] / 255]
)
def test_enough_codes_lose_nothing(image, block):
    model = clone(ImageQuantizer(500, block=block)).fit(image)
    restored = model.decode(model.encode(image))
    assert restored.dtype == image.dtype
    np.testing.assert_allclose(restored, image, rtol=1e-15)
    assert model.psnr(image) > 300


def test_psnr_and_ratio_of_a_photograph():
    model = ImageQuantizer(64, block=4, random_state=0).fit(PHOTO)
    codes = model.encode(PHOTO)
    assert (codes.shape, codes.dtype) == ((54, 80), np.uint8)
    error = np.square(model.decode(codes) - PHOTO.astype(float)).mean()
    assert model.psnr(PHOTO) == pytest.approx(10 * np.log10(255**2 / error))
    assert model.psnr(PHOTO) > 20
    assert model.compression_ratio(PHOTO, with_codebook=False) == PHOTO.size * 8 / (codes.size * 6)
    assert model.compression_ratio(PHOTO) == PHOTO.size * 8 / (codes.size * 6 + 64 * 48 * 8)


def test_images_of_other_sizes():
    model = ImageQuantizer(8, random_state=0).fit(PHOTO)
    codes = model.encode(PHOTO[:20, :33])
    assert model.decode(codes).shape == model.decode(np.array(codes), (20, 33)).shape == (20, 33, 3)
    assert model.decode(np.array(codes)).shape == (24, 40, 3)
    assert model.decode(model.encode(PHOTO).tolist()).shape == PHOTO.shape


def test_bad_input_is_named():
    model = ImageQuantizer(8).fit(PHOTO)
    for call, message in [
        (lambda: model.encode(PHOTO[..., 0]), "codebook is for"),
        (lambda: model.decode([[8]]), "codes must lie between 0 and 7"),
        (lambda: model.decode([[0]], (9, 9)), "shape"),
        (lambda: model.fit(PHOTO * np.nan), "NaN"),
        (lambda: model.fit(PHOTO[0, 0]), "image must have shape"),
        (lambda: ImageQuantizer(block=10**9).fit(PHOTO), "block"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
