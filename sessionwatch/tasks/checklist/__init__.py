"""From Markdown blocks to a tree of tasks. Of `tasks`, it imports only `files` and `markdown`.

Start with `scan` in `scanner.py`. It has `nesting` build a tree of entries, with `labels` and `marks` reading
each line; `selection` keep those that are tasks; and `prose` add questions, waits and uncounted work.
"""
