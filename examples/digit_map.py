"""A map of handwritten digits. Writes digit_map.png, the picture in the README."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from fastpr import SOM, plot

X, y = load_digits(return_X_y=True)
som = SOM((16, 18), random_state=0).fit(X)
print(f"quantisation error {som.quantization_error(X):.1f}")
print(f"topographic error {som.topographic_error(X):.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.9), layout="constrained")
plot.u_matrix(som, ax=left)
plot.label_map(som, X, y, ax=right).set_title("Most frequent digit")
figure.savefig("digit_map.png", dpi=90)
