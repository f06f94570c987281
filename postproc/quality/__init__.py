"""Quality control: pure tests that flag what an input's own record speaks against.

A test takes values and returns flags. It changes nothing: its caller leaves the flagged days out,
and says so. docs/quality-control.md gives each threshold, and what it cannot catch.
"""
