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

// compress uses gzip, which every image can read.
func compress(content io.Reader) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := io.Copy(writer, content)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}

// guestCache holds the compressed guest for a minute, so that machines created together share it.
var guestCache struct {
	sync.Mutex
	file       os.FileInfo
	compressed []byte
}

// CompressGuest returns the guest program, compressed for upload.
func CompressGuest(path string) ([]byte, error) {
	program, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	file, err := program.Stat()
	if err != nil {
		return nil, err
	}

	guestCache.Lock()
	defer guestCache.Unlock()
	cached := guestCache.file
	unchanged := os.SameFile(file, cached) && file.Size() == cached.Size() && file.ModTime().Equal(cached.ModTime())
	if unchanged {
		return guestCache.compressed, nil
	}
	compressed, err := compress(program)
	if err != nil {
		return nil, err
	}
	guestCache.file = file
	guestCache.compressed = compressed
	time.AfterFunc(time.Minute, clearGuestCache)
	return compressed, nil
}

func clearGuestCache() {
	guestCache.Lock()
	defer guestCache.Unlock()
	guestCache.file = nil
	guestCache.compressed = nil
}

// upload returns the file's path on the machine.
func (p *Provider) upload(ctx context.Context, id string, compressed []byte) (string, error) {
	path := "/tmp/agentbox-" + rand.Text() + ".gz"
	return path, p.driver.Upload(ctx, id, path, compressed)
}
