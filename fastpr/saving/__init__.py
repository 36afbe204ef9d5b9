"""Saved models: one file of arrays and JSON. docs/scale.md describes the format."""
