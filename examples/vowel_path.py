"""A phonetic typewriter: an utterance traces a path over a map of vowels. Writes vowel_path.png."""

import itertools

import numpy as np

from fastpr import SOMClassifier, plot

# Rough first and second formants, in hertz.
FORMANTS = {"a": (750, 1200), "e": (450, 2000), "i": (280, 2300), "o": (480, 850), "u": (310, 750)}
BANDS = np.geomspace(150, 3500, 24)
rng = np.random.default_rng(0)


def spectra(formants: np.ndarray, jitter: float) -> np.ndarray:
    """Return a synthetic spectrum for each pair of formants, with a peak at both."""
    peaks = np.log(formants) + rng.normal(0, jitter, formants.shape)
    return np.exp(-(((np.log(BANDS) - peaks[..., None]) / 0.25) ** 2)).sum(axis=1)


vowels = np.repeat(list(FORMANTS), 300)
sounds = spectra(np.array([FORMANTS[vowel] for vowel in vowels]), 0.1)
typewriter = SOMClassifier((12, 14), random_state=0).fit(sounds, vowels)

glides = [np.geomspace(FORMANTS[a], FORMANTS[b], 15) for a, b in itertools.pairwise("uoai")]
utterance = spectra(np.concatenate(glides), 0.01)
print("heard:", "".join(vowel for vowel, _ in itertools.groupby(typewriter.predict(utterance))))
plot.path(typewriter, utterance, ax=plot.label_map(typewriter)).figure.savefig("vowel_path.png")
