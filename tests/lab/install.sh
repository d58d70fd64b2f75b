#!/bin/sh
# install.sh [CLAUDE_VERSION]: the pinned public clients, into this checkout's .cache folder.
set -eu
clients=$(cd "$(dirname "$0")/../.." && pwd)/.cache/clients
for tool in tmux ip unshare npm; do
  command -v $tool >/dev/null || { echo "the lab needs $tool (Debian: tmux iproute2 util-linux npm)" >&2; exit 1; }
done
install() {
  [ -e "$clients/$1/installed" ] && return
  mkdir -p "$clients/$1"
  npm install --silent --no-fund --no-audit --no-package-lock --prefix "$clients/$1" "$2"
  touch "$clients/$1/installed"
}
install "claude-${1:-2.1.358}" "@anthropic-ai/claude-code@${1:-2.1.358}"
install codex-0.177.3 @openai/codex@0.177.3
