"""Finding a project's files and reading them safely."""
