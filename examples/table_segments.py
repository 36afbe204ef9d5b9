"""Segments of a table whose rows have names. Writes table_segments.png and table_planes.png.

Give it the path of democracy.csv, or it takes scikit-learn's wines.
"""

import sys

import pandas as pd
from sklearn.datasets import load_wine

from fastpr import SOMClusterer, plot

if len(sys.argv) > 1:
    table = pd.read_csv(sys.argv[1], index_col="country").iloc[:, 3:8]
else:
    table = load_wine(as_frame=True).data.iloc[:, -6:].rename(index="wine {}".format)

som = SOMClusterer((7, 9), n_clusters=4, connected=True, standardize=True, random_state=0)
som.fit(table)
print(som.profiles(table))
print("least typical:", ", ".join(table.index[som.score_samples(table).argsort()[:3]]))

ax = plot.rows(som, table, som.labels_, names=table.index)
plot.boundaries(som, ax=ax).figure.savefig("table_segments.png")
planes = plot.boundaries(som, ax=plot.component_planes(som))
planes[0].figure.savefig("table_planes.png")
