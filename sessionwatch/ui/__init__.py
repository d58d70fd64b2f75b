"""The screens: the monitor, the overview, the report and the review. The only importer of Textual.

It may import every package but `cli`. It draws a `View`, shows proposals and asks; what is safe to do is
decided below it. Start at `app`, which joins the engine to `dashboard`, and follow a key to `commands`.
`screens` and `sheets` hold what all screens share, and `look` holds their styles. Whatever the first frame
does not need is imported inside the function that first wants it.
"""
