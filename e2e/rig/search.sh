# Runs in a box: prints each place that holds one of the lines on standard input.
secrets=$(cat)
[ -n "$secrets" ] || { echo "nothing to search for" >&2; exit 1; }

# Root's files can be read through sudo, and the user's processes only without it.
search() {
  grep -rlsF -D skip -f <(printf '%s\n' "$secrets") -- "$@"
  if sudo -n true 2>/dev/null; then
    printf '%s\n' "$secrets" | sudo -n grep -rlsF -D skip -f - -- "$@"
  fi
}

# The system's own programs are gigabytes that are older than any secret, so only the new ones count.
shopt -s dotglob nullglob
places=(/proc/[0-9]*/environ /proc/[0-9]*/cmdline /dev/shm)
for top in /*; do
  case $top in
    /proc | /sys | /dev) ;;
    /usr) mapfile -d '' -O "${#places[@]}" places < <(find /usr -type f -mmin -30 -size -10M -print0 2>/dev/null) ;;
    *) [ -L "$top" ] || places+=("$top") ;;
  esac
done
search "${places[@]}" | sort -u
