"""From a project's files to its plan and its task list. `reader.py` is the way in.

Each package imports only those before it here: `files` finds and decodes files, `parsing` counts the tasks
in Markdown, `workflows` knows where each tool keeps its list, and `formats` holds the protocols.
"""
