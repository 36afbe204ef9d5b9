"""What every family shares."""

from .moments import class_moments
