//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// oddNames makes files whose names start with $1.
const oddNames = `names() {
	long=$(printf %0250d 0); deep=$1/$long/$long/$long/$long/$long/$long; mkdir -p -- "$deep"
	for name in $'new\nline' $'\xff\xfe' $'tab\tand\rreturn' 'back\slash' '"quoted"' ' space ' '[*?]' $long; do echo "$name" >"./$1$name"; done
	echo deep >"./$deep/$long"; ln -s -- "$deep"$'\xff\n' "./$1link"
}
`

const rot13 = `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; echo '*.rot filter=rot' >.gitattributes
`

func TestTeleportNamesAndModes(t *testing.T) {
	checkouts{
		"names": {
			setup: oddNames + `seed; names -c; names '#m'; commit names; names :s; git add -A; names -i; git add -N .; names u
				for f in '#m'?*; do [ -L "$f" ] || echo more >>"$f"; done; chmod 600 ./-c$'new\nline'`,
			then: `commit work`, lands: ".",
		},
		"names behind a filter":  {setup: oddNames + `seed; ` + rot13 + `echo '-* filter=rot' >>.gitattributes; names -c; commit names`},
		"names of repositories":  {setup: `seed; library ./-dash; library 'a "b": c\d é'`},
		"name of the project":    {setup: `mkdir '../a:b "c" \d'; cd '../a:b "c" \d'; seed`},
		"line break in a folder": {setup: `seed; library $'in\nner'`, refused: true, says: "rename it"},
		"modes":                  {setup: `seed; chmod 640 a.txt; chmod 444 b.txt; chmod 654 src/c.txt; touch key tool; chmod 400 key; chmod 775 tool`},
		"umask 077":              {setup: `umask 077; chmod 700 .; seed; echo u >>a.txt; touch new`, then: `commit work`, lands: "."},
		"core.fileMode off": {setup: `seed; chmod +x b.txt; commit tool; git config core.fileMode false
			chmod +x a.txt src/c.txt; chmod -x b.txt; echo u >>src/c.txt`},
		"core.symlinks off": {setup: `seed; for l in plain edited real; do ln -s a.txt $l; done; commit links; git config core.symlinks false
			rm plain edited; git checkout -q .; printf b.txt >edited`},
		"folder becomes link": {setup: `seed; mv src ../outside; ln -s ../outside src`},
		"folder becomes loop": {setup: `seed; mkdir far; touch far/f; commit far; git update-index --assume-unchanged far/f; rm -r src far; ln -s src src; ln -s far far`},
		"hard links":          {setup: `seed; ln a.txt link`},
		"pipe, untracked":     {setup: `seed; mkfifo pipe`, then: `test ! -e pipe`},
		"pipe, tracked":       {setup: `seed; rm a.txt; mkfifo a.txt`, refused: true, says: "a.txt is neither a file nor a link"},
		"times far off":       {setup: `seed; touch -d 1960-01-01 old; touch -d 2400-01-01 new a.txt`},
	}.run(t, "local")
}

func TestTeleportConvertedFiles(t *testing.T) {
	checkouts{
		"autocrlf, with files of both kinds": {
			setup: `seed; git config core.autocrlf true; git config core.safecrlf true; rm b.txt; git checkout -q .; echo lf >new; age`,
			then:  `rm a.txt; git checkout -q a.txt; grep $'\r' a.txt`,
		},
		"autocrlf input": {setup: `seed; git config core.autocrlf input; printf 'a\r\nb\n' >mixed; commit mixed; age`},
		"eol attributes": {setup: `seed; printf '* text=auto\n*.bat eol=crlf\n' >.gitattributes; echo lf | tee lf.bat crlf.bat
			printf 'x\r\n' >dos; commit eol; rm crlf.bat; git checkout -q .; age`},
		"private attributes": {
			setup: `seed; mkdir -p ~/.config/git; echo 'a.txt eol=crlf' >~/.config/git/attributes; echo 'b.txt eol=crlf' >.git/info/attributes
				rm *.txt; git checkout -q .`,
			then: `rm *.txt; git checkout -q .; grep $'\r' a.txt; grep $'\r' b.txt`,
		},
		"ignored attributes": {setup: `seed; echo .gitattributes >>.git/info/exclude; echo '*.txt eol=crlf' >.gitattributes; rm a.txt; git checkout -q .`},
		"ident":              {setup: `seed; echo 'id ident' >.gitattributes; echo '$Id$' >id; commit id; rm id; git checkout -q .`},
		"encodings": {setup: `seed; printf 'wide working-tree-encoding=UTF-16LE\nsame working-tree-encoding=UTF-16LE\n' >.gitattributes
			echo text | iconv -t UTF-16LE >wide; echo 日 | iconv -t UTF-16LE >same; commit encoded`},
		// Git compares only the file's size, and so shows a change that `git diff` does not. The box reads the file.
		"phantom change": {
			setup: `seed; git config core.autocrlf true; age; sed -i 's/$/\r/' a.txt; is "$(git status --porcelain)" ' M a.txt'`,
			like:  `cp -a . ../model; cd ../model; git add a.txt`,
		},
		"change that git has yet to notice": {
			setup: `seed; git config core.autocrlf true; rm a.txt; git checkout -q .; age; git config core.autocrlf false`,
			like:  `cp -r . ../model; cd ../model`,
		},
		"filter": {
			setup: `seed; ` + rot13 + `echo text | tee old.rot clean.rot staged.rot dirty.rot; touch -d 2020-01-01 old.rot; commit rot
				echo s >>staged.rot; git add -A; echo u >>dirty.rot; echo new >new.rot`,
			then: `rm clean.rot; git checkout -q clean.rot; is "$(cat clean.rot)" text; echo a >>old.rot; commit all
				is "$(git show HEAD:new.rot HEAD:dirty.rot HEAD:old.rot | xargs)" "arj grkg h grkg n"`,
		},
		"filter that no file uses yet": {
			setup: `seed; ` + rot13,
			then:  `echo secret >a.rot; commit new; is "$(git show HEAD:a.rot)" frperg`,
		},
		"filter, from another commit": {
			setup: `seed; git checkout -qb other; ` + rot13 + `echo text >a.rot; commit rot; git checkout -q main`,
			flags: "--from-branch other", like: `git clone -qb other . ../model; cd ../model; ` + rot13 + `rm a.rot; git checkout -q a.rot`,
			then: `echo secret >>a.rot; commit more; is "$(git show HEAD:a.rot | xargs)" "grkg frperg"`,
		},
		"filter in a submodule": {
			setup: `library ../lib; seed; submodule add ../lib lib; commit lib; (cd lib; ` + rot13 + `echo text >a.rot; commit rot)`,
			then:  `cd lib; echo secret >a.rot; commit more; is "$(git show HEAD:a.rot)" frperg`,
		},
		"lfs, staged, modified and deleted": {
			setup: `lfs; echo s >>1.bin; seq 5 >new.bin; git add -A; echo u | tee -a 1.bin 2.bin; rm 3.bin`,
			then:  `git checkout -q .; is "$(tail -1 1.bin)" s; is "$(head -1 3.bin)" 3; git reset -q --hard; is "$(tail -1 1.bin)" 9999`,
		},
		"lfs, not smudged": {setup: `lfs; rm -r *.bin .git/lfs; GIT_LFS_SKIP_SMUDGE=1 git checkout -q .`},
		"lfs, from another commit": {
			setup: `lfs; git branch old; echo more >>1.bin; commit more`,
			flags: "--from-branch old", like: `git worktree add -q ../model old; cd ../model`,
		},
	}.run(t, "local")
}

func TestTeleportLargeFiles(t *testing.T) {
	checkouts{
		"one is named":    {setup: `seed; truncate -s 101M src/dump`, refused: true, says: "src/dump (101"},
		"ignored is not":  {setup: `seed; truncate -s 101M huge.log`},
		"allowed by flag": {setup: `seed; truncate -s 101M dump`, flags: "--allow-large-files"},
	}.run(t, "local")
}

func TestTeleportNeverReadsIgnoredFiles(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `seed; echo build >>.gitignore; mkdir build; echo x | tee build/out debug.log control
		touch -ad 2000-01-01 build build/out debug.log control`)
	app.Create("box")
	read := app.Sh(`find control debug.log build/out build -maxdepth 0 -newerat 2001-01-01`)
	if read == "" {
		rig.Lacking(t, "this file system does not record reads")
	} else if read != "control" {
		t.Errorf("want only the untracked file read, but these were:\n%s", read)
	}
}

func TestTeleportFailsIfTheStatusDiffers(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `seed; library inner; echo u | tee -a a.txt b.txt inner/a.txt`)
	beforePacking(t, w, "chmod +x "+app.Join("a.txt")+" "+app.Join("inner/a.txt"))
	result := app.TryAgentbox("create", "-y", "--provider", w.Provider)
	result.Fails(1, "differs", " a.txt", "inner/a.txt")
	if strings.Contains(result.Stderr, "b.txt") {
		t.Errorf("a file that does not differ is named: %v", result)
	}
	expectNoTrace(t, w, app)
}
