# What a box has, and how to tell what a machine lacks. The lists are those of the default image.
node_major=24
packages=(build-essential ca-certificates curl git git-lfs less ncurses-term openssh-client procps
	python3 python3-pip python3-venv ripgrep rsync sudo tmux)
# Amazon Linux has other names for them, and no ripgrep.
rpm_packages=(ca-certificates curl findutils gcc gcc-c++ git git-lfs less make ncurses-term openssh-clients procps-ng
	python3 python3-pip rsync sudo tar tmux util-linux)
agents=(claude=@anthropic-ai/claude-code@2.1.358 codex=@openai/codex@0.177.3 opencode=opencode-ai@1.19.5)
# The agents run on this Node or a later one.
oldest_node=22

given_path=$PATH
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8
umask 022
cd /

# Prints the PATHs that the vendor's user may have, which sudo has dropped.
vendor_paths() {
	local user
	echo "$given_path"
	tr '\0' '\n' 2>/dev/null </proc/1/environ | sed -n 's/^PATH=//p' || true
	sed -n 's/^PATH="\?\([^"]*\).*/\1/p' /etc/environment 2>/dev/null || true
	for user in $({ echo "${SUDO_USER:-}"; awk -F: '$3 == 1000 { print $1 }' /etc/passwd; } | grep -vx 'root\|vscode' | sort -u); do
		setsid --wait timeout -s KILL 10 runuser --login "$user" --shell /bin/bash --command 'bash -ic "echo; printenv PATH"' </dev/null 2>/dev/null | grep '^/' || true
		# The vendor's daemon has the image's variables, and only its own user may read them.
		runuser -u "$user" -- sh -c 'cat /proc/[0-9]*/environ' 2>/dev/null | tr '\0' '\n' | sed -n 's/^PATH=//p' | sort -u || true
	done
}

# Links the vendor's own Node and agents into everyone's PATH, where the box's user can run them.
adopt_programs() {
	local program dir dirs=()
	type node npm "${agents[@]%%=*}" &>/dev/null && return
	mapfile -t dirs < <(vendor_paths | tr : '\n' | grep '^/')
	for program in node npm npx "${agents[@]%%=*}"; do
		command -v "$program" >/dev/null && continue
		for dir in "${dirs[@]}"; do
			if [[ -f $dir/$program ]] && setpriv --reuid 1000 --regid 1000 --clear-groups sh -c 'test -x "$0"' "$dir/$program"; then
				mkdir -p /usr/local/bin
				ln -sfn "$dir/$program" "/usr/local/bin/$program"
				break
			fi
		done
	done
}

uses_dnf() { ! command -v apt-get && command -v dnf; } >/dev/null

# Sets lacking_packages, lacking_node and lacking_agents.
find_lacking() {
	local installed package agent version
	adopt_programs
	lacking_packages=() lacking_node='' lacking_agents=()
	if uses_dnf; then
		packages=("${rpm_packages[@]}")
		installed=$(rpm --query --all --queryformat 'installed:%{NAME} ')
	else
		installed=$(dpkg-query --show --showformat '${db:Status-Status}:${Package} ' 2>/dev/null) || true
	fi
	for package in "${packages[@]}"; do
		# A program of the package's name will do, wherever it came from.
		[[ " $installed" == *" installed:$package "* ]] || command -v "$package" >/dev/null || lacking_packages+=("$package")
	done
	for agent in "${agents[@]}"; do
		command -v "${agent%%=*}" >/dev/null || lacking_agents+=("$agent")
	done
	version=$(node --version 2>/dev/null) || version=v0
	version=${version#v}
	((${version%%.*} >= oldest_node)) && command -v npm >/dev/null || lacking_node=node
}

report_lacking() {
	find_lacking
	echo "agentbox-lacks:" "${lacking_packages[@]}" $lacking_node "${lacking_agents[@]%%=*}"
}
