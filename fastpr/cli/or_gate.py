"""``fastpr or-gate``: a perceptron learns OR, step by step."""

import numpy as np

from .. import Perceptron


def run() -> None:
    """Print the weights, pattern, score and verdict of each step, then the result."""
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
    model = Perceptron(learning_rate=0.2, init=[1, 1, -1.5], shuffle=False, trace=True)
    model.fit(X, [0, 1, 1, 1])
    for step in model.trace_:
        weights = " ".join(f"{weight:+.2f}" for weight in step.weights)
        pattern = ", ".join(f"{value:+.2f}" for value in step.x)
        verdict = f"D(x)={step.score:+.2f}, class:{step.label:.2f} {not step.corrected}"
        print(f"w=({weights}) x=({pattern}, +1) {verdict}")
    (w1, w2), (bias,) = model.coef_[0], model.intercept_
    print(f"D(x)={w1:+.2f} x1 {w2:+.2f} x2 {bias:+.2f}")
