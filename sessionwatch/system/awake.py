"""Keeps the machine from going to sleep. The screen may still lock."""

import queue
import threading

PATIENCE = 3.0


class Awake:
    def __init__(self) -> None:
        self._released = threading.Event()

    def begin(self) -> bool:
        """False when this machine cannot be kept awake."""
        self.end()
        self._released = threading.Event()
        answer: queue.SimpleQueue[bool] = queue.SimpleQueue()
        # wakepy must be entered and left on one thread, and a desktop can be slow to answer it.
        threading.Thread(target=_hold, args=(answer, self._released), name="awake", daemon=True).start()
        try:
            return answer.get(timeout=PATIENCE)
        except queue.Empty:
            return False

    def end(self) -> None:
        self._released.set()


def _hold(answer: "queue.SimpleQueue[bool]", released: threading.Event) -> None:
    import logging

    logging.getLogger("wakepy").setLevel(logging.CRITICAL)
    try:
        from wakepy import keep

        with keep.running(on_fail="pass") as mode:
            answer.put(bool(mode.active))
            if mode.active:
                released.wait()
    except Exception:  # a traceback from this thread would be drawn over the screen
        answer.put(False)
