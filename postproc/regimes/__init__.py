"""From height fields to the regime index and weekly activity."""
