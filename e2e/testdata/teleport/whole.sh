# Prints all that a restored box must have as the destroyed one had it: each file and folder of the
# workspace, and what git says in each repository. It leaves out node_modules, which is not saved.
export GIT_OPTIONAL_LOCKS=0 LC_ALL=C
cd /workspace
find . -mindepth 1 \( -name .git -o -name node_modules \) -prune -o -printf '%M %p %l\n' | sort
find . \( -name .git -o -name node_modules \) -prune -o -type f -print0 | sort -z | xargs -0r sha1sum
find . -name node_modules -prune -o -name .git -prune -printf '%h\n' | sort | while read -r dir; do (
	cd "$dir"
	echo "repository $dir"
	git status --porcelain=v2 --branch --untracked-files=all --ignore-submodules=none
	git ls-files --stage -v
	git for-each-ref
	git stash list
	git worktree list --porcelain
	# Commits of the same second come in the order in which the disk lists the reflogs.
	git log --all --reflog --format=%H | sort
	git config --list --local
	git fsck --no-dangling --no-progress 2>&1
) done
