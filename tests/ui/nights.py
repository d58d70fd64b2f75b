"""A night with real code in it, for the review."""

from tests.support.projects import commit_all, write
from tests.support.worked import WorkedRun, edit
from tests.ui.driving import EVENING

TODO = "# Todo\n\n- [ ] T1 Page the feed\n- [ ] T2 Add search\n- [ ] T3 Cache the posts\n- [ ] T4 Tags\n"
FEED = '''"""The feed of posts."""

from blog import db

TITLE = "My blog"


def feed(request):
    """The newest posts, as a page.

    Drafts are left out.
    """
    posts = [post for post in db.all() if not post.is_draft]
    posts.sort(key=lambda post: post.date)
    return render("feed.html", posts=posts, title=TITLE)


def render(name, **values):
    template = db.template(name)
    if template is None:
        raise LookupError(name)
    return template.format(**values)


def archive(year):
    # Old posts never change.
    return [post for post in db.all() if post.date.year == year]
'''
SEARCH = '''import re


def search(posts, query):
    """Whole words, in any case."""
    pattern = re.compile(rf"\\b{re.escape(query)}\\b", re.IGNORECASE)
    return [post for post in posts if pattern.search(post.title)][:50]
'''


def a_coded_night(project, at=EVENING):
    """Three tasks are done in a repository that began clean, and the fourth is parked half done."""
    write(project / "TODO.md", TODO)
    write(feed := project / "blog/feed.py", FEED)
    commit_all(project)
    run = WorkedRun(project, at=at)
    edit(feed, "def feed(request):", "def feed(request, page=1):")
    edit(feed, "post.date)\n", "post.date, reverse=True)\n    posts = posts[(page - 1) * 20 : page * 20]\n")
    edit(feed, "# Old posts never change.", "# Old posts seldom change.")
    write(
        project / "tests/test_feed.py",
        "def test_a_page_has_twenty_posts(blog):\n    assert len(blog) == 20\n",
    )
    _finish(run, "T1", "The feed now has pages of twenty posts, newest first.")
    write(project / "blog/search.py", SEARCH)
    _finish(run, "T2", "Search matches whole words in titles.")
    write(project / "blog/cache.py", "CACHE = {}\n")
    _finish(run, "T3", "Posts are cached.")
    write(project / "blog/tags.py", "TAGS = []\n")
    edit(project / "TODO.md", "[ ] T4 Tags\n", "[!] T4 Tags\n  Needs you: May tags have spaces?\n")
    run.turn("T4", ticked=[], said="I need a decision.")
    run.add("parked", why="question", question="May tags have spaces?", **run.about("T4"))
    return run.end("only blocked tasks are left", "needs-you")


def _finish(run, name, said):
    run.tick(name)
    run.turn(name, said=said).add("check", command="make test", status=0)
