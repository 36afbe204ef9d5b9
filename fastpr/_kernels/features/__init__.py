"""Feature analysis, PCA, LDA and Hebbian learning."""
