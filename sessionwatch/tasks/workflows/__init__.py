"""Other tools' task lists: where each is kept, how it is read, and how an agent marks a task in it.

To add a workflow, add a line to `table.py`. If its list is not one Markdown file, also write a module here
and name it as the line's `reader` (`cursor.py` is the shortest).

The module's `read(project, path) -> Parsed | None` is called by `reading.py` at each reading of the project.
It returns None if the file is in some other format. It reports a broken file in `Parsed.problems`, and never
raises or writes. Going through `project.parse` makes it return the same value while the file is unchanged.

`records.parse_records` builds the tree from flat records. It also takes the list's `Marking`: the words in
which autopilot tells the agent to mark a task. They must hold no text from the project's files, and `read`
must understand what an agent writes by them.
"""
