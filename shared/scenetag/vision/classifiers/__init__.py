"""Classifiers whose weights are plain arrays. Only fitting imports scikit-learn."""
