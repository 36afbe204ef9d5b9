"""The winner search, k-means, maps and LVQ."""
