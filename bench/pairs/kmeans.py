"""k-means and image quantisation, beside their peers."""

import numpy as np
from sklearn import cluster

import fastpr

from .pair import Pair


class BlockKMeans:
    """Image quantisation as a scikit-learn user would write it. A table is a grey image."""

    def fit(self, image, y=None):
        blocks = self._cut(image)
        self.model = cluster.KMeans(min(256, len(blocks)), max_iter=50, random_state=0).fit(blocks)
        return self

    def encode(self, image):
        return self.model.predict(self._cut(image))

    @staticmethod
    def _cut(image):
        whole = np.pad(np.asarray(image), [(0, -side % 8) for side in image.shape], mode="edge")
        return whole.reshape(len(whole) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 64)


PAIRS = {
    "KMeans": Pair(
        lambda: fastpr.KMeans(random_state=0),
        lambda: cluster.KMeans(random_state=0),
        "fit predict transform score",
        sparse=True,
    ),
    "ImageQuantizer": Pair(
        lambda: fastpr.ImageQuantizer(random_state=0), BlockKMeans, "fit encode", 500
    ),
}
