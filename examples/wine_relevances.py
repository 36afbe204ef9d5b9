"""A classifier that shows what it goes by, and when it doubts. Writes wine_relevances.png."""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from fastpr import LVQ, plot

wines, labels = load_wine(return_X_y=True, as_frame=True)
X, new_X, y, new_y = train_test_split(wines, labels, test_size=0.5, random_state=0)
scaler = StandardScaler().set_output(transform="pandas").fit(X)
X, new_X = scaler.transform(X), scaler.transform(new_X)

model = LVQ(1, rule="gmlvq", random_state=0).fit(X, y)
print(f"right on {model.score(new_X, new_y):.0%} of {len(new_X)} new wines")
sure = model.predict_proba(new_X).max(axis=1) > 0.9
print(
    f"right on {model.score(new_X[sure], new_y[sure]):.0%} of the {sure.sum()} that it is sure of"
)
print(pd.DataFrame(scaler.inverse_transform(model.prototypes_), columns=X.columns).T.round(1))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.9), layout="constrained")
plot.relevances(model, ax=left)
plot.learned_plane(model, new_X, new_y, ax=right)
figure.savefig("wine_relevances.png")
