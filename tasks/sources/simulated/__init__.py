"""A seeded, simulated world for the demo and for tests. It is never evidence of skill."""
