"""Gate cells by their markers, as FlowSOM does. Writes cell_tree.png and cell_gates.png.

Give it the path of cytometry.npz, or it makes up some cells.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from fastpr import SOMClusterer, plot

if len(sys.argv) > 1:
    with np.load(sys.argv[1]) as data:
        cells, gates = pd.DataFrame(data["X"], columns=data["markers"]), data["y"]
else:
    X, gates = make_blobs([3000, 1500, 800, 400, 200, 100], 7, cluster_std=2, random_state=0)
    cells = pd.DataFrame(X).add_prefix("marker ")

som = SOMClusterer((10, 10), n_clusters=10, random_state=0).fit(cells)
print(som.profiles(cells))
print(pd.crosstab(gates, som.labels_, rownames=["gate"], colnames=["cluster"]))

plot.star_tree(som).figure.savefig("cell_tree.png")
plot.boundaries(som, ax=plot.pies(som, cells, gates)).figure.savefig("cell_gates.png")
