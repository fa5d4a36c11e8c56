package text

import "io"

// LimitWriter passes on the first Left bytes to W. A write that goes past them sets Exceeded and returns Err.
// With a nil Err it drops the rest and succeeds.
type LimitWriter struct {
	W        io.Writer
	Left     int64
	Err      error
	Exceeded bool
}

func (l *LimitWriter) Write(p []byte) (int, error) {
	allowed := p[:min(int64(len(p)), l.Left)]
	n, err := l.W.Write(allowed)
	l.Left -= int64(n)
	if err != nil || len(allowed) == len(p) {
		return n, err
	}
	l.Exceeded = true
	if l.Err != nil {
		return n, l.Err
	}
	return len(p), nil
}
