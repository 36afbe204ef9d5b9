"""Sort winters into regimes of air pressure. Writes weather_regimes.png.

Give it the path of weather.npz, or it makes up some winters.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter

from fastpr import SOM

if len(sys.argv) > 1:
    with np.load(sys.argv[1]) as data:
        winters, grid = data["X"], data["grid"]
else:
    noise = np.random.default_rng(0).normal(0, 1000, (65, 29, 49))
    winters, grid = gaussian_filter(noise, (0, 8, 8)).reshape(65, -1), (29, 49)

som = SOM((2, 3), topology="rectangular", random_state=0).fit(winters)
print("each winter's regime:", *som.predict(winters))

levels = np.linspace(-1, 1, 14) * np.abs(som.prototypes_).max()
figure, panes = plt.subplots(2, 3, figsize=(9, 3.9), layout="constrained")
for unit, (pane, count) in enumerate(zip(panes.flat, som.hits(winters).flat, strict=True)):
    field = pane.contourf(som.prototypes_[unit].reshape(grid), levels, cmap="RdBu_r")
    pane.set(title=f"regime {unit}: {count} winters", xticks=[], yticks=[])
figure.colorbar(field, ax=panes, label="height anomaly", ticks=plt.MaxNLocator(6))
figure.savefig("weather_regimes.png")
