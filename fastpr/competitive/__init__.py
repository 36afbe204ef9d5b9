"""Competitive learning: k-means, LVQ and self-organising maps."""
