"""What every other folder stands on: settings, the object store, the clock and progress."""
