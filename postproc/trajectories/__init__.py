"""Equally likely daily paths of the regime indices, and the views that summarise them."""
