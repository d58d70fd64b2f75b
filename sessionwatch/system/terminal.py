"""Leaving when our terminal does."""

import os
import threading
import time


def exit_on_hangup() -> None:
    """With SIGHUP ignored, Textual would spin on the dead terminal for ever."""

    def guard() -> None:
        while os.isatty(0):
            time.sleep(1)
        os._exit(129)

    threading.Thread(target=guard, name="hangup", daemon=True).start()
