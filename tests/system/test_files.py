"""Opening a file that may have become something else."""

import psutil
import pytest

from sessionwatch.system.files import open_to_read


def test_a_folder_in_a_files_place_leaves_nothing_open(tmp_path):
    before = psutil.Process().num_fds()
    for _ in range(50):
        with pytest.raises(IsADirectoryError):
            open_to_read(tmp_path)
    assert psutil.Process().num_fds() < before + 50
