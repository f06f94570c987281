"""Unattended running: what is owed, what is wrong, and who is told."""
