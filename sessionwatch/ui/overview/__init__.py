"""Every agent on one screen."""
