"""The probabilities that a user gives the classes."""

from numpy.typing import ArrayLike

from ..backend.core import Array, check_vector


def validate_priors(name: str, priors: ArrayLike, class_weights: Array) -> Array:
    """Return one probability for each class, from those or from multiples of them."""
    given = check_vector(name, priors, len(class_weights), lowest=0)
    if not given[class_weights > 0].any():
        raise ValueError(f"{name} must be above 0 for at least one class that has rows")
    return given / given.sum()
