"""From a project's files to its plan and its task list. It may import `model`, `system` and `config`.

Start with `reader.py`, which makes one `Progress` of a project. Each package imports only those before it:
`files` finds and decodes files, `markdown` splits them up, `checklist` finds the tasks in Markdown,
`workflows` knows where each tool keeps its list, and `protocols` has the sets of files with keywords.

Beside the reader, `locate` finds the project's folder, `pinning` follows a run's list when it moves,
`editing` works out how to reopen or cancel a task, and `scaffold` serves `init`. Only that one writes files.
"""
