"""What joins the journal to the restore points: each task's exact change, its patch, and undo."""
