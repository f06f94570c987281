"""The studies as commands: their inputs, tables and pages."""
