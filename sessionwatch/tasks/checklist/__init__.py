"""The one checklist reader behind every protocol."""
