"""Recognise pen strokes of any length and pace, with a left-right model for each shape.

The three shapes visit the same corners, so only their order tells them apart.
"""

import numpy as np

from fastpr import GaussianHMM, HMMClassifier, plot

SHAPES = {
    "Z": [(0, 1), (1, 1), (0, 0), (1, 0)],
    "N": [(0, 0), (0, 1), (1, 0), (1, 1)],
    "U": [(0, 1), (0, 0), (1, 0), (1, 1)],
}


def draw_stroke(shape: str, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of a shaky pen that moves at an uneven pace."""
    pace = rng.gamma(2, size=rng.integers(30, 70)).cumsum()
    along = 3 * pace / pace[-1]
    path = np.column_stack(
        [np.interp(along, range(4), axis) for axis in np.transpose(SHAPES[shape])]
    )
    return path + rng.normal(0, 0.08, path.shape)


def main() -> None:
    """Train on 60 strokes, test on 90 more, and draw the states of one."""
    rng = np.random.default_rng(0)
    labels = list(SHAPES) * 50
    strokes = [draw_stroke(shape, rng) for shape in labels]

    classifier = HMMClassifier(GaussianHMM(5, topology="left-right"))
    classifier.fit(strokes[:60], labels[:60])
    print(f"right on {classifier.score(strokes[60:], labels[60:]):.0%} of 90 new strokes")

    model = classifier.estimators_[list(classifier.classes_).index("Z")]
    print("transitions of the model of Z:", model.transmat_.round(2), sep="\n")
    ax = plot.decoded_states(model, strokes[60])
    ax.set_title("A new Z, decoded")
    ax.figure.savefig("stroke_states.png")
    print("wrote stroke_states.png")


if __name__ == "__main__":
    main()
