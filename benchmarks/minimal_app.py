"""The floor for anything made with Textual: three gauges, a 30-node tree, a footer and watchdog."""

import sys
from pathlib import Path

from textual.app import App, ComposeResult
from textual.widgets import Footer, ProgressBar, Static, Tree
from watchdog.events import FileModifiedEvent, FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer


class Minimal(App[None], FileSystemEventHandler):
    file = Path(sys.argv[1])

    def compose(self) -> ComposeResult:
        yield from (ProgressBar(total=100, show_eta=False) for _ in range(3))
        yield Static(self.summary())
        tree: Tree[None] = Tree("Todo")
        for number in range(30):
            tree.root.add_leaf(f"Task {number}")
        tree.root.expand()
        yield tree
        yield Footer()

    def summary(self) -> str:
        text = self.file.read_text()
        return f"{text.count('[x]')}/{text.count('- [')}"

    def on_mount(self) -> None:
        observer = Observer()
        observer.schedule(self, str(self.file.parent), event_filter=[FileModifiedEvent])
        observer.start()

    def on_modified(self, event: FileSystemEvent) -> None:
        self.call_from_thread(self.query_one("Screen > Static", Static).update, self.summary())


if __name__ == "__main__":
    Minimal().run()
