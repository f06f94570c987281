"""What the sources that read public buckets share: byte ranges, progress and known gaps."""
