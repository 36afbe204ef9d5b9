"""Read 8×8 digits with support tensor machines, and draw their layouts and weights."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from fastpr import STM, SVC, plot

digits = load_digits()
images, new_images, labels, new_labels = train_test_split(
    digits.images / 16, digits.target, train_size=300, stratify=digits.target, random_state=0
)
rows, new_rows = images.reshape(-1, 64), new_images.reshape(-1, 64)

on_images = STM().fit(images, labels)
print(f"STM on the images, 17 weights a pair:    {on_images.score(new_images, new_labels):.1%}")
folded = STM(layout="vertical").fit(rows, labels)
print(f"STM on sorted pixels, 17 weights a pair: {folded.score(new_rows, new_labels):.1%}")
linear = SVC(kernel="linear").fit(rows, labels)
print(f"Linear SVM, 65 weights a pair:           {linear.score(new_rows, new_labels):.1%}")

figure, (above, below) = plt.subplots(2, 3, figsize=(12, 7.5), layout="constrained")
for ax, layout in zip(above, ("vertical", "diagonal", "hilbert"), strict=True):
    plot.stm_layout(layout, (8, 8), ax=ax)
for ax, pair in zip(below, ((0, 1), (3, 8), (6, 9)), strict=True):
    plot.stm_weights(on_images, pair, ax=ax)
figure.savefig("stm_digits.png", dpi=100)
print("Wrote stm_digits.png")
