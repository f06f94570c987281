"""One-file HTML reports, for evaluation and the studies."""
