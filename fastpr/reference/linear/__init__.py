"""Perceptrons."""

from .perceptron import perceptron_epoch
from .threshold_units import first_firing
