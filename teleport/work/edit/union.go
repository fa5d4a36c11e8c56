package edit

// Union applies to base the changes of both ours and theirs. Where both have changed the same place it keeps the lines
// of both, ours first. So a line that either has added is never lost.
func Union(base, ours, theirs []string) (merged []string) {
	removed := make([]bool, len(base))
	// added returns the lines that a version has before each line of base, and after the last.
	added := func(version []string) map[int][]string {
		lines := map[int][]string{}
		for _, h := range diffLines(base, version) {
			lines[h.end] = append(lines[h.end], h.lines...)
			for i := h.start; i < h.end; i++ {
				removed[i] = true
			}
		}
		return lines
	}
	byUs := added(ours)
	byThem := added(theirs)
	for i := range len(base) + 1 {
		merged = append(merged, interleave(byUs[i], byThem[i])...)
		if i < len(base) && !removed[i] {
			merged = append(merged, base[i])
		}
	}
	return merged
}

// interleave returns the lines of a and of b, and those that they share only once.
func interleave(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	hunks := diffLines(a, b)
	for i := range hunks {
		hunks[i].start = hunks[i].end
	}
	return patch(a, 0, len(a), hunks)
}

// Describe lists the lines that after removes from before and adds to it, each after a minus or a plus sign.
func Describe(before, after []string) (lines []string) {
	for _, h := range diffLines(before, after) {
		for _, line := range before[h.start:h.end] {
			lines = append(lines, "- "+line)
		}
		for _, line := range h.lines {
			lines = append(lines, "+ "+line)
		}
	}
	return lines
}
