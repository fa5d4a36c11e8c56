#!/bin/sh
# Refuses to commit a file whose filter is required but runs only on the host: unfiltered, it could
# be a secret in plain text.
for filter in $(git config --get-all agentbox.requiredFilter); do
	files=$(git diff --cached --name-only --diff-filter=d -- ":(top,attr:filter=$filter)")
	if [ -n "$files" ]; then
		printf 'agentbox: the git filter %s runs only on the host, so commit these there:\n%s\n' "$filter" "$files" >&2
		exit 1
	fi
done
