"""The papers' analyses as pure functions, which also serve in a notebook."""
