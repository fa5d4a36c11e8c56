package resumable

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that every run checks the same cases. -rapid.seed=0 tries new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// fault breaks one connection, once it has carried so many bytes up or down.
type fault struct {
	Up, Down int64
	// Silent drops the data and leaves both ends open. Refused fails before the request reaches the machine.
	Silent, Refused bool
}

var noFault = fault{Up: math.MaxInt64, Down: math.MaxInt64}

// world is a machine and the network to it. It runs in a synctest bubble, where waiting takes no time.
type world struct {
	ctx    context.Context
	server Server
	// guests has the guest's end of each session.
	guests chan net.Conn
	// faults apply to the connections in order. The last one applies to all later connections too.
	faults  []fault
	banner  string
	ended   error
	carried atomic.Int64
}

func newWorld(ctx context.Context, faults ...fault) *world {
	w := &world{ctx: ctx, guests: make(chan net.Conn, 1), faults: faults}
	w.server.Connect = func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		w.guests <- far
		return near, nil
	}
	return w
}

func (w *world) dial() (io.ReadWriteCloser, error) {
	return Dial(w.ctx, Machine{Open: w.open, Ended: func(context.Context) error { return w.ended }})
}

func (w *world) open(_ context.Context, request Request) (io.ReadWriteCloser, error) {
	f := w.faults[min(int(request.Attempt), len(w.faults)-1)]
	if f.Refused {
		return nil, errors.New("refused")
	}
	request, err := ParseRequest(request.String())
	if err != nil {
		return nil, err
	}
	host, hostSide := net.Pipe()
	machine, machineSide := net.Pipe()
	carry := func(to io.Writer, from io.Reader, limit int64) {
		n, _ := io.CopyN(to, from, limit)
		w.carried.Add(n)
		if f.Silent {
			_, _ = io.Copy(io.Discard, from)
		} else {
			hostSide.Close()
			machineSide.Close()
		}
	}
	go carry(machineSide, hostSide, f.Up)
	go carry(hostSide, io.MultiReader(strings.NewReader(w.banner), machineSide), f.Down)
	go func() {
		defer machine.Close()
		_ = w.server.Serve(w.ctx, request, machine)
	}()
	return host, nil
}

func (w *world) connect(t rapid.TB) (host, guest io.ReadWriteCloser) {
	host, err := w.dial()
	if err != nil {
		t.Fatal(err)
	}
	return host, <-w.guests
}

// inBubble fails if the test leaves a goroutine waiting.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(2 * ReconnectTimeout) })
		test(t)
	})
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// exchange has both sides write at once. The guest closes when it has read everything.
func exchange(t rapid.TB, host, guest io.ReadWriteCloser, up, down []byte) {
	defer host.Close()
	go func() { _, _ = host.Write(up) }()
	arrived := make([]byte, len(up))
	go func() {
		defer guest.Close()
		written := make(chan struct{})
		go func() { _, _ = guest.Write(down); close(written) }()
		_, _ = io.ReadFull(guest, arrived)
		<-written
	}()
	got, err := io.ReadAll(host)
	if err != nil || !bytes.Equal(got, down) || !bytes.Equal(arrived, up) {
		t.Fatalf("%d of %d bytes came down (same: %t, %v); those sent up are the same: %t",
			len(got), len(down), bytes.Equal(got, down), err, bytes.Equal(arrived, up))
	}
}

func TestEveryByteArrivesOnceHoweverConnectionsBreak(t *testing.T) {
	size := rapid.OneOf(rapid.Int64Range(0, 100), rapid.Int64Range(0, 200_000))
	faults := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) fault {
		kind := rapid.IntRange(0, 5).Draw(t, "kind")
		return fault{Up: size.Draw(t, "up"), Down: size.Draw(t, "down"), Silent: kind == 4, Refused: kind == 5}
	}), 1, 5)
	rapid.Check(t, func(r *rapid.T) {
		plan := append(faults.Draw(r, "faults"), noFault)
		// A first connection that never answers is Dial's failure.
		plan[0].Refused = false
		plan[0].Down += int64(len(readyMarker(0)))
		plan[0].Up++
		up := randomBytes(int(2 * size.Draw(r, "up")))
		down := randomBytes(int(2 * size.Draw(r, "down")))
		rapid.SyncTest(r, func(r *rapid.T) {
			defer time.Sleep(2 * ReconnectTimeout)
			host, guest := newWorld(context.Background(), plan...).connect(r)
			exchange(r, host, guest, up, down)
		})
	})
}

func TestMoreThanAWindowCrossesDrops(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host, guest := newWorld(t.Context(), fault{Up: window / 3, Down: window / 2}).connect(t)
		exchange(t, host, guest, randomBytes(3*window), randomBytes(3*window+1))
	})
}

func TestRepeatedDataIsCompressed(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		w := newWorld(t.Context(), noFault)
		w.banner = "Welcome!\r\n$ exec agentbox-ctl reach\r\n\x1b[?2004l"
		host, guest := w.connect(t)
		const size = 200_000
		exchange(t, host, guest, bytes.Repeat(randomBytes(size), 20), nil)
		synctest.Wait()
		if carried := w.carried.Load(); carried < size || carried > 2*size {
			t.Errorf("20 copies of %d bytes took %d", size, carried)
		}
	})
}

func TestQuietStreamKeepsItsConnection(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host, guest := newWorld(t.Context(), noFault, fault{Refused: true}).connect(t)
		time.Sleep(time.Hour)
		exchange(t, host, guest, []byte("up"), []byte("down"))
	})
}

func TestWriterWaitsForAReaderThatLags(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		host, guest := newWorld(t.Context(), noFault).connect(t)
		defer host.Close()
		time.AfterFunc(time.Minute, func() { guest.Close() })
		if n, err := guest.Write(randomBytes(3 * window)); err == nil || n > window+1<<20 {
			t.Errorf("%d bytes were taken that no one read: %v", n, err)
		}
	})
}

func TestBothSidesGiveUp(t *testing.T) {
	for want, ended := range map[string]error{"unreachable for 2m0s: refused": nil, "stopped": errors.New("stopped")} {
		inBubble(t, func(t *testing.T) {
			w := newWorld(t.Context(), fault{Up: 50, Down: 100}, fault{Refused: true})
			w.ended = ended
			host, guest := w.connect(t)
			if _, err := io.ReadAll(host); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the host read %v, want %q", err, want)
			}
			if _, err := io.ReadAll(guest); err != nil {
				t.Errorf("the guest read %v", err)
			}
		})
	}
}

func TestRebootedMachineEndsTheStream(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		ctx, reboot := context.WithCancel(t.Context())
		host, _ := newWorld(ctx, noFault).connect(t)
		reboot()
		if _, err := io.ReadAll(host); !errors.Is(err, errGone) {
			t.Error(err)
		}
	})
}

func TestADelayedConnectionDoesNotReplaceANewerOne(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		w := newWorld(t.Context(), fault{Up: 1, Down: 100}, fault{Refused: true}, noFault, fault{Refused: true})
		host, guest := w.connect(t)
		time.Sleep(time.Minute)
		var answer bytes.Buffer
		w.server.mu.Lock()
		late := Request{Attempt: 1}
		for late.Session = range w.server.sessions {
			break
		}
		w.server.mu.Unlock()
		if err := w.server.Serve(t.Context(), late, &answer); err != nil || answer.String() != GoneMarker {
			t.Errorf("the answer is %q: %v", answer.String(), err)
		}
		exchange(t, host, guest, []byte("up"), []byte("down"))
	})
}

func frame(flag byte, used uint64, data string) string {
	header := binary.BigEndian.AppendUint16([]byte{flag}, uint16(len(data)))
	return string(binary.BigEndian.AppendUint64(header, used)) + data
}

func TestInvalidOutputFromTheMachineIsAnError(t *testing.T) {
	const corrupt = "corrupt"
	ready := readyMarker(0)
	for name, c := range map[string]struct{ output, want string }{
		"nothing":             {"", "did not answer within 1m0s"},
		"endless banner":      {strings.Repeat("\x1b[2J", maxBanner), `but printed "\x1b[2J`},
		"has unsent bytes":    {readyMarker(7), corrupt},
		"unknown flag":        {ready + frame(2, 0, ""), corrupt},
		"used unsent bytes":   {ready + frame(0, math.MaxUint64, ""), corrupt},
		"oversized frame":     {ready + frame(0, 0, strings.Repeat("x", maxData+1)), corrupt},
		"not compressed":      {ready + frame(0, 0, "plain text"), corrupt},
		"gigabyte of history": {ready + frame(0, 0, "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), corrupt},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T) {
				stream, err := Dial(t.Context(), Machine{Open: func(context.Context, Request) (io.ReadWriteCloser, error) {
					near, far := net.Pipe()
					go func() { _, _ = io.WriteString(far, c.output) }()
					return near, nil
				}})
				if err == nil {
					_, err = io.ReadAll(stream)
				}
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			})
		})
	}
}
