# Stands in for a git filter that only the host has. Content that the host's filter had turned into
# other content is turned the same way, in either direction. All else passes through unchanged.
set -e
own() { GIT_OBJECT_DIRECTORY=$0.objects git "$@"; }
id=$(own hash-object -w --no-filters --stdin)
while read -r file blob; do
	if [ "$1" = clean ] && [ "$id" = "$file" ]; then exec git cat-file blob "$blob"; fi
	if [ "$1" = smudge ] && [ "$id" = "$blob" ]; then id=$file; break; fi
done <"$0.pairs"
own cat-file blob "$id"
