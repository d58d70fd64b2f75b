"""What was asked, sent, proven and seen, and the folds over it."""
