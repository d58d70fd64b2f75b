"""`python -m sessionwatch`."""

from sessionwatch.cli.main import main

main()
