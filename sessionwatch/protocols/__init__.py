"""Progress files in, plans out."""
