from sklearn.naive_bayes import GaussianNB

from fastpr import NaiveBayes

from ._classifiers import races

JOBS = races(NaiveBayes, GaussianNB)
