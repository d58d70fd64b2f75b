"""Finding a project's files and reading them safely. It imports nothing else from `tasks`.

Start with `Project` in `project.py`, through which every reader reaches its files.
"""
