# Runs a session's program. If it fails, its last words stay on the screen until they have been read.
trap : INT
"$@" && exit
status=$?
printf '\n%s exited with code %d. Press Enter to close. ' "$0" "$status"
read -r
exit "$status"
