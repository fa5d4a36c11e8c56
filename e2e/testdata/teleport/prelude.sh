# Commands with which the cases build their checkouts, and look at them in the box.

# seed makes this folder a repository of two commits.
seed() {
	git init -q "$@" .
	mkdir src
	echo one >a.txt; echo two >b.txt; echo code >src/c.txt; echo '*.log' >.gitignore
	commit first
	echo more >>a.txt
	commit second
}

commit() { git add -A; git commit -qm "$1"; }

library() { mkdir -p "$1"; (cd "$1"; seed); }

submodule() { git -c protocol.file.allow=always submodule -q "$@"; }

# diverge seeds a repository whose branch "other" conflicts with main in a.txt, and then adds d.txt.
diverge() {
	seed
	git checkout -qb other HEAD~
	echo theirs >a.txt; commit theirs
	echo later >d.txt; commit later
	git checkout -q main
}

# origin clones a repository that has a second branch, tags and deleted files.
origin() {
	library ../origin
	(
		cd ../origin
		git config uploadpack.allowFilter true
		git tag -am old v1 HEAD~
		git checkout -qb feature; mkdir far; echo feature >far/f.txt; commit feature; git tag v3
		git checkout -q main; echo code 2 >src/c.txt; commit third
	)
	git clone -q "$@" "file://$PWD/../origin" .
}

lfs() {
	seed
	git lfs install
	git lfs track '*.bin'
	for n in 1 2 3; do seq "$n" 9999 >"$n.bin"; done
	commit lfs
}

# age backdates the files, so that git trusts their stat data in the index.
age() { git ls-files -z | xargs -0 touch -hcd '1 hour ago' --; git update-index -q --refresh; }

fails() { if "$@"; then echo "$* succeeded" >&2; return 1; fi; }

is() { [[ $1 == "$2" ]] || { printf 'got %q, want %q\n' "$1" "$2" >&2; return 1; }; }
