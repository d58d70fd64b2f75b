"""What we assume when tmux does not answer."""

import time

from sessionwatch.system import tmux


def test_someone_may_be_typing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TMUX", f"{tmp_path}/socket,1,0")
    before = time.time()
    assert tmux.last_key_at("%1") >= before
