# Prints all that a box must have as the host has it, for this folder and each repository in it.
# It shares no code with the teleport, so that the two cannot be wrong in the same way.
export GIT_OPTIONAL_LOCKS=0 LC_ALL=C
set -o pipefail

# describe prints the files named on its input, and visits those that are repositories.
describe() {
	local path dir files=() links=() repositories=()
	while IFS= read -rd '' path; do
		path=./${path%/} dir=${path%/*}
		while [[ $dir != . && ! -L $dir ]]; do dir=${dir%/*}; done
		if [[ $dir != . ]]; then continue # To git, what lies behind a link is gone.
		elif [[ -L $path ]]; then links+=("$path")
		elif [[ -f $path ]]; then files+=("$path")
		elif [[ -e $path/.git ]]; then repositories+=("$path")
		fi
	done
	if ((${#links[@]})); then stat -c %N "${links[@]}"; fi
	if ((${#files[@]})); then stat -c '%a %N' "${files[@]}"; sha1sum "${files[@]}"; fi
	for path in "${repositories[@]}"; do
		echo "repository $path"
		(cd "$path"; repository)
	done
}

repository() {
	git rev-list HEAD -- 2>/dev/null || echo unborn
	git describe --tags 2>/dev/null || echo untagged
	printf '%s\n' MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD MERGE_AUTOSTASH | git cat-file --batch-check
	git status --porcelain=v2 --untracked-files=all --ignore-submodules=none
	git ls-files --stage -v
	git ls-files -z --cached --others --exclude-standard | sort -zu | describe
}

if top=$(git rev-parse --show-toplevel 2>/dev/null) && [[ $top != "$HOME" ]]; then
	cd "$top"
	repository
else
	find . -mindepth 1 \( -exec test -e {}/.git \; -prune -o ! -type d \) -printf '%P\0' | sort -z | describe
fi
