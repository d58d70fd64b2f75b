"""Other tools' task lists: where each is kept, how it is read, and how an agent marks a task in it.

Of `tasks`, it may import `files`, `markdown` and `checklist`. Start with `table.py`. To add a workflow:

1. Add a `Workflow` to `WORKFLOWS` in `table.py`, with its name and places. For Markdown, go on to step 4.
2. For one JSON or YAML file, copy `read_cursor` and its helpers in `data_lists.py`. For a folder, see
   `folder_lists.py`. Name the function as the workflow's reader: `"data_lists:read_cursor"`.
   - It takes `(project, path)` and goes through `project.parse`, so that an unchanged file is not read again.
   - It makes a `TaskRecord` of each entry, and `records.parse_records` builds the tree and the dependencies.
     `state_of` knows the usual words for a status.
   - It returns None for a file in another format. `BadData` for a broken one becomes a problem for the user.
3. Give that reader a `Marking`: the words that tell an agent how to mark a task. They must hold no text from
   the project's files, and the reader must understand what an agent writes by them. Set `open_status`, so
   that undo can reopen a task. A new `msg` needs its Chinese in `config/locales/zh/`.
4. Put a small project in `tests/cases/workflows/`, with its counts in `EXPECTED.tsv` there, and an entry in
   `MARKDOWN` or `RECORDS` in `tests/tasks/test_marking.py`. Add a row to the table in `docs/protocols.md`.
"""
