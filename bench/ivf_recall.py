"""The recall of a faiss IVF index on each kind of centres: `python -m bench.ivf_recall`."""

import faiss
import numpy as np

from fastpr import KMeans, backend

from .workloads import embeddings

N_LISTS, N_QUERIES, N_NEIGHBOURS = 1024, 1000, 10


def recall(X, queries, truth, centres, n_probes):
    quantizer = faiss.IndexFlatL2(X.shape[1])
    quantizer.add(centres)
    index = faiss.IndexIVFFlat(quantizer, X.shape[1], len(centres))
    index.add(X)
    for index.nprobe in n_probes:
        # By distance, since some rows are equal.
        yield np.mean(index.search(queries, N_NEIGHBOURS)[0] <= truth[:, -1:] + 1e-5)


if __name__ == "__main__":
    queries, X = np.split(np.random.default_rng(0).permutation(embeddings()), [N_QUERIES])
    truth = faiss.knn(queries, X, N_NEIGHBOURS)[0]
    theirs = faiss.Kmeans(X.shape[1], N_LISTS, niter=10)
    theirs.train(X)
    print("| Centres | 1 list searched | 8 | 32 |\n|---|---|---|---|")
    for name, centres in {
        "`hierarchical_kmeans`": backend.hierarchical_kmeans(X, N_LISTS),
        "`KMeans`": KMeans(N_LISTS, random_state=0).fit(X).cluster_centers_,
        "faiss's k-means, 10 iterations": theirs.centroids,
    }.items():
        shares = (f"{share:.1%}" for share in recall(X, queries, truth, centres, (1, 8, 32)))
        print(f"| {name} | {' | '.join(shares)} |")
