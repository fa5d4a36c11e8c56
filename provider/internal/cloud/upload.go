package cloud

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

// pack uses gzip, which every image can read.
func pack(content io.Reader) ([]byte, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.Copy(packer, content)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// lastGuest lets machines that are made within a minute share the work and the memory.
var lastGuest struct {
	sync.Mutex
	file   os.FileInfo
	packed []byte
}

// PackGuest compresses a guest for its way to a distant machine.
func PackGuest(path string) ([]byte, error) {
	program, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	file, err := program.Stat()
	if err != nil {
		return nil, err
	}

	lastGuest.Lock()
	defer lastGuest.Unlock()
	if os.SameFile(file, lastGuest.file) && file.Size() == lastGuest.file.Size() && file.ModTime().Equal(lastGuest.file.ModTime()) {
		return lastGuest.packed, nil
	}
	packed, err := pack(program)
	if err != nil {
		return nil, err
	}
	lastGuest.file = file
	lastGuest.packed = packed
	time.AfterFunc(time.Minute, forgetGuest)
	return packed, nil
}

func forgetGuest() {
	lastGuest.Lock()
	defer lastGuest.Unlock()
	lastGuest.file = nil
	lastGuest.packed = nil
}

// upload returns the file's path on the machine.
func (p *Provider) upload(ctx context.Context, id string, packed []byte) (string, error) {
	path := "/tmp/agentbox-" + rand.Text() + ".gz"
	return path, p.driver.Upload(ctx, id, path, packed)
}
