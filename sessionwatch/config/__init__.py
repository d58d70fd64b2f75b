"""Settings, themes and languages."""
