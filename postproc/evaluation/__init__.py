"""Cross-validation of the whole training, and the tables that score it."""
