# Makes the client's mailbox, prints its path, then prints whatever is written to its bell, a named pipe.
set -eu
exec 2>/dev/null
umask 077
case ${XDG_STATE_HOME:-} in /*) state=$XDG_STATE_HOME ;; *) state=$HOME/.local/state ;; esac
mail=$state/sessionwatch/v1/mail
mailbox=$mail/$PPID
readings=$state/sessionwatch/v1/readings

mkdir -p "$mailbox" "$readings"
for folder in "$mail" "$mailbox"; do
  if [ -L "$folder" ] || [ ! -O "$folder" ]; then exit 1; fi
  chmod 700 "$folder"
done
# A heartbeat keeps a mailbox new, so these belong to clients that have gone.
find "$mail" -mindepth 1 -maxdepth 1 -mtime +7 ! -name "$PPID" -exec rm -rf {} + || true
find "$readings" -name '*.mod.json' -mtime +30 -exec rm -f {} + || true
rm -f "$mailbox/bell"
mkfifo "$mailbox/bell"

exec 3<>"$mailbox/bell"
printf '%s\n' "$mailbox"
cat <&3 3<&- &
exec 3<&-
# Our input ends with the client, however that dies.
cat >/dev/null
kill $!
