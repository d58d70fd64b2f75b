"""Settings, themes and translations.

It may import `system` and `model`. Start with `values.py` for what can be set, then `settings.py`.
"""
