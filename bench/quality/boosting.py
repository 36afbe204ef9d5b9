from sklearn.ensemble import AdaBoostClassifier

from fastpr import AdaBoost

from ._classifiers import races

JOBS = races(AdaBoost, AdaBoostClassifier)
