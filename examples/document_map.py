"""A map of documents, as in WebSOM: Python's own source files. Writes document_map.png."""

import sysconfig
from pathlib import Path

from sklearn.feature_extraction.text import TfidfTransformer

from fastpr import SOM, backend, plot

library = Path(sysconfig.get_path("stdlib"))
files = [
    (path, package)
    for package in ("asyncio", "email", "importlib", "multiprocessing", "xml")
    for path in sorted((library / package).rglob("*.py"))
    if path.stat().st_size > 2000
]
texts = [path.read_text(encoding="utf-8").lower() for path, _ in files]
counts, _ = backend.count_ngrams(texts, (1, 1), analyzer="word")
words = TfidfTransformer(sublinear_tf=True).fit_transform(counts)  # sparse

som = SOM((8, 10), metric="cosine", random_state=0).fit(words)
units = som.predict(words)
busiest = som.hits(words).argmax()
print("The busiest unit holds:")
for (path, _), unit in zip(files, units, strict=True):
    if unit == busiest:
        print(" ", path.relative_to(library))
plot.label_map(som, words, [package for _, package in files]).figure.savefig("document_map.png")
