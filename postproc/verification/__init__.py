"""Scores, folds and intervals."""
