# Gives a machine the box's user, folders and name, and reports what else it needs. It follows tools.sh.
# Arguments: the host name, the file that keeps it, and the file that has the hash of the guest.

# The first line with an id gives it its name. A vendor's user with the same id stays, as a second name.
put_first() {
	local file=$1 entry=$2
	[[ $(grep -m1 "^[^:]*:[^:]*:1000:" "$file") == vscode:* ]] && return
	cp -p "$file" "$file.agentbox"
	awk -F: -v entry="$entry" '
		$1 == "vscode" { next }
		$3 == 1000 && !done { print entry; done = 1 }
		{ print }
		END { if (!done) print entry }' "$file" >"$file.agentbox"
	mv "$file.agentbox" "$file"
}

# Sudo knows its caller by id, so the new name needs its rights before it takes over from the vendor's.
mkdir -p /etc/sudoers.d
[[ -e /etc/sudoers.d/agentbox ]] || install -m 0440 <(echo 'vscode ALL=(ALL) NOPASSWD:ALL') /etc/sudoers.d/agentbox
grep -q '^vscode:' /etc/shadow || echo 'vscode:*:::::::' >>/etc/shadow
put_first /etc/group vscode:x:1000:
put_first /etc/passwd vscode:x:1000:1000::/home/vscode:/bin/bash

if [[ ! -d /home/vscode ]]; then
	mkdir -p /home/vscode
	if [[ -d /etc/skel ]]; then cp -RT /etc/skel /home/vscode; fi
fi
[[ $(stat -c %u /home/vscode) == 1000 ]] || chown -R 1000:1000 /home/vscode
mkdir -p /workspace "${2%/*}"
chown 1000:1000 /workspace
echo "$1" >"$2"

echo
echo "agentbox-arch: $(uname -m)"
echo "agentbox-guest: $(cat "$3" 2>/dev/null)"
report_lacking
