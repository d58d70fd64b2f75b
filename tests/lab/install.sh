#!/bin/sh
# install.sh [CLAUDE_VERSION...]: the pinned public clients and a recent tmux, into this checkout's .cache folder.
set -eu
mkdir -p "$(dirname "$0")/../../.cache/clients"
clients=$(cd "$(dirname "$0")/../../.cache/clients" && pwd -P)
for tool in tmux ip unshare npm; do
  command -v $tool >/dev/null || { echo "the lab needs $tool (Debian: tmux iproute2 util-linux npm)" >&2; exit 1; }
done
install() {
  [ -e "$clients/$1/installed" ] && return
  mkdir -p "$clients/$1"
  npm install --silent --no-fund --no-audit --no-package-lock --prefix "$clients/$1" "$2"
  touch "$clients/$1/installed"
}
for version in 2.1.358 "$@"; do
  install "claude-$version" "@anthropic-ai/claude-code@$version"
done
install codex-0.177.3 @openai/codex@0.177.3
install oxlint-1.99.0 oxlint@1.99.0
if [ ! -x "$clients/tmux/bin/tmux" ] && command -v micromamba >/dev/null; then
  # conda reads 3.6a as a preview of 3.6, so this takes in both.
  micromamba create --quiet --yes --prefix "$clients/tmux" --channel conda-forge 'tmux>=3.6a'
fi
