"""What each of our programs says on native Windows, before it imports anything that is missing there."""

# In both languages, since the settings that choose one are not read there.
NEEDS_WSL = """sessionwatch does not run on native Windows: it needs WSL.
Run `wsl --install`, then install and run both sessionwatch and your agent inside WSL.
sessionwatch 不能直接在 Windows 上运行：请在 WSL 中安装并运行它和你的 agent。"""
