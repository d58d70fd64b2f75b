"""Re-reads what changed and makes one new Snapshot."""
