"""N-grams."""
