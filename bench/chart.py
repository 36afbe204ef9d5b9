"""Draws docs/speed.png from the table in docs/speed.md: ``python -m bench.chart``."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
# Each bar spans the ratios of every row whose workload matches.
BARS = {
    "k-means, 1,000+ clusters": r"`KMeans` .*k = \d,",
    "k-means, sparse rows": r"`KMeans` .*sparse",
    "Hierarchical k-means": r"`hierarchical_kmeans`",
    "Nearest prototype": r"`nearest`",
    "LinearSVC": r"`LinearSVC`",
    "Gaussian SVC, 30,000+ rows": r"Gaussian `SVC`",
    "PCA of a large table": r"`PCA\(",
    "Perceptron, 10 epochs": r"`Perceptron` (100k|the same|fashion|letter)",
    "k-means, up to 100 clusters": r"`KMeans` 30",
    "SOM, online": r"`SOM` online",
    "SOM, batch": r"`SOM` batch.*XPySom",
    "LVQ": r"`LVQ` [A-Z]",
    "PCA fit": r"`PCA` fit",
    "LDA fit": r"`LDA` fit",
    "Hebbian PCA": r"`HebbianPCA`",
    "Naive Bayes": r"`NaiveBayes` (fit|predict)",
    "AdaBoost fit": r"`AdaBoost` .*classes",
    "SVC fit": r"`SVC\.fit`",
    "SVC predict": r"`SVC\.predict`",
    "Character 3-grams": r"`NgramVectorizer`.*3-grams",
    "Count and tf-idf vectorizers": r"`(Count|Tfidf)Vectorizer`",
    "HMM training": r"`\w+HMM` (EM|10 steps)",
}


def ratios(pattern):
    lines = (DOCS / "speed.md").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if re.match(rf"\| {pattern}", line)]
    return [float(row[3].strip("×").replace(",", "")) for row in rows if len(row) >= 6]


if __name__ == "__main__":
    figure, ax = plt.subplots(figsize=(8, 6), layout="constrained")
    for place, pattern in enumerate(BARS.values()):
        found = ratios(pattern)
        low, high = min(found), max(found)
        ax.plot(
            [low, high], [place, place], color="C0", alpha=0.3, linewidth=9, solid_capstyle="round"
        )
        ax.plot(found, [place] * len(found), "o", color="C0", markersize=4)
        label = f"{low:g}×" if low == high else f"{low:g} to {high:g}×"
        ax.annotate(label, (high, place), (9, 0), textcoords="offset points", va="center", size=9)
    ax.axvline(1, color="0.3", linewidth=1)
    ax.set(
        xscale="log",
        xlim=(0.7, 300),
        xlabel="Times faster than the fastest peer; each dot is one workload",
    )
    ax.set_xticks([1, 2, 5, 10, 20, 50, 100], [f"{tick}×" for tick in (1, 2, 5, 10, 20, 50, 100)])
    ax.set_yticks(range(len(BARS)), BARS)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=100)
