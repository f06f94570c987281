"""The table of outcomes, and the files and scores that are read off it."""
