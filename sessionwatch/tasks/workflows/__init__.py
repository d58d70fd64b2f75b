"""Other tools' task lists: where each is kept, how it is read, and how an agent marks a task in it.

Of `tasks`, it may import `files`, `markdown` and `checklist`. Start with `table.py`. To add a workflow:

1. Add a `Workflow` to `WORKFLOWS` in `table.py`, with its name and places. For Markdown, go on to step 4.
2. In `data_lists.py`, copy `read_ralph` for a JSON file or `read_bmad` for YAML. For a folder, see
   `folder_lists.py`. Name the function as the workflow's reader: `"data_lists:read_ralph"`.
   - It takes `(project, path)` and goes through `project.parse`, so that an unchanged file is not read again.
   - It makes a `TaskRecord` of each entry, and `records.parse_records` builds the tree and the dependencies.
     `state_of` knows the usual words for a status.
   - It returns None for a file in another format. `BadData` for a broken one becomes a problem for the user.
3. Give that reader a `Marking`: the words that tell an agent how to mark a task. They must hold no text from
   the project's files, and the reader must understand what an agent writes by them. So that undo can reopen
   a task, set `open_status`, and if the field is not named `status`, add it to `_STATUS` in
   `tasks/editing.py`. A new `msg` needs its Chinese in `config/locales/zh/`.
4. Put a small project in `tests/cases/workflows/`, with its counts in `EXPECTED.tsv` there, and an entry in
   `MARKDOWN` or `RECORDS` in `tests/tasks/test_marking.py`. There, `CANNOT_SAY` lists the marks that a format
   lacks. Add a row to the table in `docs/protocols.md`.
"""
