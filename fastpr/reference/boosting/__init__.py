"""AdaBoost and its stumps."""
