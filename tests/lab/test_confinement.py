"""A benchmark's scene cannot take its machine down, or leave anything behind."""

import os
import sys

import psutil
import pytest

from benchmarks.confinement import Overrun, Used, run_confined
from tests.support.terminal import wait

pytestmark = pytest.mark.agents  # it needs the lab's `unshare`


def test_what_it_leaves_goes_with_it(tmp_path):
    script = f"setsid sh -c 'sleep 600; : {tmp_path}' & touch $TMPDIR/left; echo $TMPDIR"
    scratch, _ = run_confined(["sh", "-c", script])
    wait(lambda: not any(str(tmp_path) in str(it.info) for it in psutil.process_iter(["cmdline"])))
    assert not os.path.exists(scratch.strip())


def test_it_sees_no_process_but_its_own():
    output, _ = run_confined([sys.executable, "-c", "import psutil; print(len(psutil.pids()))"])
    assert int(output) == 2


def test_it_is_ended_when_it_takes_too_much_memory():
    hog = "import signal; held = b'x' * 200_000_000; signal.pause()"
    with pytest.raises(Overrun, match=r"0\.2 GB of memory"):
        run_confined([sys.executable, "-c", hog], Used(600, 0.19, 100, 10))
