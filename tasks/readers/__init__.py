"""Users' and providers' files, decoded."""
