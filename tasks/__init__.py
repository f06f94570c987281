"""Contact with the world: files, providers, the store and the clock."""
