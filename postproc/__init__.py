"""The science: pure functions, with no files, network, clock or settings."""
