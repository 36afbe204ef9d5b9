"""The online rules as NumPy loops over rows, since no LVQ runs on current scikit-learn."""

import numpy as np

RELEVANCE_RATE, LOCAL_RELEVANCE_RATE, RELEVANCE_BATCH = 0.003, 0.02, 16
WINDOW, EPSILON = 0.2, 0.1


class NumPyLVQ:
    """It checks nothing, and its rate is constant. The rule "means" ignores the labels."""

    def __init__(self, rule="glvq", n_epochs=30, rate=0.05):
        self.rule, self.n_epochs, self.rate = rule, n_epochs, rate

    def start(self, X, prototypes, owners):
        self.prototypes_, self.owners, self.classes_ = prototypes.copy(), owners, np.unique(owners)
        self.members = {
            label: (np.flatnonzero(owners == label), np.flatnonzero(owners != label))
            for label in self.classes_
        }
        self.typical = np.median(np.sort(np.square(X[:64, None] - prototypes).sum(axis=2))[:, 1])
        self.rates, self.rng = [self.rate] * len(owners), np.random.default_rng(0)
        if self.rule in ("gmlvq", "lgmlvq"):
            self.omega_ = np.eye(X.shape[1], dtype=X.dtype) / X.shape[1] ** 0.5
        if self.rule == "lgmlvq":
            self.omega_ = np.tile(self.omega_, (len(owners), 1, 1))
        return self

    def train(self, X, y, n_epochs=None):
        for _ in range(n_epochs or self.n_epochs):
            getattr(self, f"_{self.rule}")(X, y, self.rng.permutation(len(X)), self.prototypes_)
        return self

    def fit(self, X, y, n_epochs=None):
        X = np.asarray(X)
        rows = np.concatenate([np.flatnonzero(y == label)[:3] for label in np.unique(y)])
        return self.start(X, X[rows].astype(np.result_type(X, np.float32)), y[rows]).train(
            X, y, n_epochs
        )

    def partial_fit(self, X, y, classes=None):
        return self.train(np.asarray(X), y, 1) if hasattr(self, "owners") else self.fit(X, y, 1)

    def _lvq1(self, X, y, order, W):
        rate, owners, unlabelled = self.rate, self.owners, self.rule == "means"
        for row in order:
            gaps = X[row] - W
            m = np.einsum("ij,ij->i", gaps, gaps).argmin()
            W[m] += (rate if unlabelled or owners[m] == y[row] else -rate) * gaps[m]

    _means = _lvq1

    def _olvq1(self, X, y, order, W):
        rates, owners = self.rates, self.owners
        for row in order:
            gaps = X[row] - W
            m = np.einsum("ij,ij->i", gaps, gaps).argmin()
            share = rates[m] if owners[m] == y[row] else -rates[m]
            W[m] += share * gaps[m]
            rates[m] = min(rates[m] / (1 + share), self.rate)

    def _lvq3(self, X, y, order, W):
        rate, owners, ratio = self.rate, self.owners, ((1 - WINDOW) / (1 + WINDOW)) ** 2
        for row in order:
            gaps = X[row] - W
            d = np.einsum("ij,ij->i", gaps, gaps)
            first, second = d.argpartition(1)[:2]
            first_right, second_right = owners[first] == y[row], owners[second] == y[row]
            if first_right and second_right:
                W[first] += EPSILON * rate * gaps[first]
                W[second] += EPSILON * rate * gaps[second]
            elif first_right != second_right and d[first] > ratio * d[second]:
                share = rate if first_right else -rate
                W[first] += share * gaps[first]
                W[second] -= share * gaps[second]

    def _glvq(self, X, y, order, W):
        rate, members = self.rate * self.typical, self.members
        for row in order:
            gaps = X[row] - W
            d = np.einsum("ij,ij->i", gaps, gaps)
            right, wrong = (group[d[group].argmin()] for group in members[y[row]])
            slope = rate / (d[right] + d[wrong]) ** 2
            W[right] += min(slope * d[wrong], 0.5) * gaps[right]
            W[wrong] -= min(slope * d[right], 0.5) * gaps[wrong]

    def _gmlvq(self, X, y, order, W):
        omega = self.omega_
        typical = np.median(np.sort(np.square((X[:64, None] - W) @ omega.T).sum(axis=2))[:, 1])
        unit = typical / np.linalg.norm(omega @ omega.T) / 4
        for first in range(0, len(order), RELEVANCE_BATCH):
            images, steps = W @ omega.T, np.zeros_like(omega)
            for row in order[first : first + RELEVANCE_BATCH]:
                gaps = omega @ X[row] - images
                d = np.einsum("ij,ij->i", gaps, gaps)
                right, wrong = (group[d[group].argmin()] for group in self.members[y[row]])
                slope = 4 * self.rate / (d[right] + d[wrong]) ** 2
                for m, share in ((right, slope * d[wrong]), (wrong, -slope * d[right])):
                    pull = share * gaps[m]
                    steps += pull[:, None] * (X[row] - W[m])
                    W[m] += unit * (pull @ omega)
                    images[m] = omega @ W[m]
            omega -= RELEVANCE_RATE * steps
            omega /= np.linalg.norm(omega)

    def _lgmlvq(self, X, y, order, W):
        omega = self.omega_
        images = (X[:64] - W[:, None]) @ omega.mT
        typical = np.median(np.sort(np.square(images).sum(axis=2), axis=0)[1])
        unit = typical / np.linalg.norm(omega @ omega.mT, axis=(1, 2)).mean() / 4
        for row in order:
            gaps = X[row] - W
            images = (omega @ gaps[:, :, None])[:, :, 0]
            d = np.einsum("ij,ij->i", images, images)
            right, wrong = (group[d[group].argmin()] for group in self.members[y[row]])
            slope = 4 * self.rate / (d[right] + d[wrong]) ** 2
            for m, share in ((right, slope * d[wrong]), (wrong, -slope * d[right])):
                pull, own = share * images[m], omega[m]
                W[m] += unit * (pull @ own)
                own -= (LOCAL_RELEVANCE_RATE * pull)[:, None] * gaps[m]
                own /= np.linalg.norm(own)
