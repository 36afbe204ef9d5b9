"""Feature analysis and projections."""
