# Runs a session's program. If it fails, its last output stays on the screen until the user presses Enter.
trap : INT
"$@"
status=$?
agentbox-ctl exited "$0" "$status" 2>/dev/null
[ "$status" != 0 ] || exit 0
printf '\n%s exited with code %d. Press Enter to close. ' "$0" "$status"
read -r
exit "$status"
