"""The numerical kernels that methods are trained with.

They work on plain arrays, whose axes each docstring gives. Their callers keep the names.
"""
