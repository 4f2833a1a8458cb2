"""What bad turns or rooms have in common: outcomes, a sample of them, its traits, and their ranking."""
