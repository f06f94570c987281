"""Where the archive's contents come from."""
