package secretscan

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentbox/e2e/rig/want"
)

func noise(random *rand.Rand, length int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	word := make([]byte, length)
	for i := range word {
		word[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(word)
}

// madeUpTokens has one in the shape of each of four vendors.
func madeUpTokens(seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	return []string{
		"ghp_" + noise(r, 36), "npm_" + noise(r, 36), "AIzaSy" + noise(r, 14) + "-" + noise(r, 18),
		"SG." + noise(r, 22) + "." + noise(r, 20) + "-" + noise(r, 22),
	}
}

func found(t *testing.T, content string, spans []Span, err error) string {
	t.Helper()
	want.OK(t, err)
	var secrets []string
	for _, span := range spans {
		secrets = append(secrets, content[span[0]:span[1]])
	}
	return strings.Join(secrets, " ")
}

func foundInFile(t *testing.T, s *Scanner, content string) string {
	t.Helper()
	spans, err := s.File("notes.md", []byte(content))
	return found(t, content, spans, err)
}

func TestATokenIsFoundWhateverSurroundsIt(t *testing.T) {
	s := New("")
	for seed := range uint64(10) {
		for _, token := range madeUpTokens(seed) {
			for _, place := range []string{
				"%s", "Use %s.", "Use %s, please\r\n", "Bash(mail %s:*)", "Bash(mail %s)", "[%s]", "<%s>", "**%s**", "|%s|", "「%s」",
				"https://example.com/%s/mcp", "https://example.com/?k=%s&x=1", `"one\n%s\ntwo"`, "%s # gitleaks:allow", "%s # betterleaks:allow",
			} {
				if got := foundInFile(t, s, fmt.Sprintf(place, token)); got != token {
					t.Errorf("in %q found %q, want %q", place, got, token)
				}
			}
		}
	}
}

func TestNoFileNameHidesAToken(t *testing.T) {
	token := madeUpTokens(1)[2]
	for _, name := range []string{"", ".", "gitleaks.toml", "package-lock.json", "logo.svg"} {
		spans, err := New("").File(name, []byte(token))
		want.Equal(t, found(t, token, spans, err), token)
	}
}

func TestATokenIsFoundAcrossChunks(t *testing.T) {
	token := madeUpTokens(1)[2]
	for _, offset := range []int{chunkSize - chunkOverlap - 9, chunkSize - 9, 2 * chunkSize} {
		want.Equal(t, foundInFile(t, New(""), strings.Repeat(" ", offset)+token+strings.Repeat(" ", chunkSize)), token)
	}
}

func TestAShortPasswordCountsOnlyWhereItIsOne(t *testing.T) {
	want.Equal(t, foundInFile(t, New(""), "The walrus project is at postgres://app:walrus@db.internal/app\n"), "walrus")
}

func TestCommands(t *testing.T) {
	key := noise(rand.New(rand.NewPCG(1, 1)), 32)
	encoded := base64.StdEncoding.EncodeToString([]byte(madeUpTokens(1)[0]))
	for line, secret := range map[string]string{
		"Bash(deploy " + encoded + " *)":                          encoded,
		"server --password walrus-tusk":                           "walrus-tusk",
		"server --api-key " + key[:16]:                            key[:16],
		"https://tools.example/s/" + key + "/mcp":                 key,
		"Bash(deploy " + key + ":*)":                              key,
		"Bash(PGPASSWORD=walrus psql:*)":                          "walrus",
		`Bash(DB_PASS='walrus tusk' make)`:                        "'walrus tusk'",
		"Bash(mysql -u root -pwalrus:*)":                          "walrus",
		"Bash(sshpass -p walrus ssh:*)":                           "walrus",
		"Bash(redis-cli -h db -a walrus)":                         "walrus",
		"Bash(psql postgres://me:walrus@localhost/db)":            "walrus",
		`Bash(PGPASSWORD="$PASSWORD" MAX_TOKENS=4 mysql -p:*)`:    "",
		"Bash(PGPASSWORD=* mysql -p --port 1; mkdir -pv a)":       "",
		"npx -y @modelcontextprotocol/server-sequential-thinking": "",
		"mcp__plugin_context7_context7__resolve-library-id":       "",
		"claude -p --model claude-sonnet-4-5-20250929":            "",
		`server --password "$PASSWORD" --max-tokens 4096`:         "",
		"Bash(docker login --password:*)":                         "",
	} {
		spans, err := New("").Command(line)
		if got := found(t, line, spans, err); got != secret {
			t.Errorf("in %q found %q, want %q", line, got, secret)
		}
	}
}

func gzipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	want.OK(t, err)
	want.OK(t, w.Close())
	return packed.String()
}

func zipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	w, err := archive.Create("inner")
	want.OK(t, err)
	_, err = w.Write([]byte(content))
	want.OK(t, err)
	want.OK(t, archive.Close())
	return packed.String()
}

func TestEncodedFiles(t *testing.T) {
	wide := func(order unicode.Endianness, bom unicode.BOMPolicy) func(*testing.T, string) string {
		return func(t *testing.T, content string) string {
			encoded, err := unicode.UTF16(order, bom).NewEncoder().String(content)
			want.OK(t, err)
			return encoded
		}
	}
	for name, encode := range map[string]func(*testing.T, string) string{
		"UTF-16":         wide(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, no BOM": wide(unicode.BigEndian, unicode.IgnoreBOM),
		"binary":         func(_ *testing.T, content string) string { return "\x7fELF\x00name\x00" + content + "\x00\xff" },
		"base64":         func(_ *testing.T, content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) },
		"gzip":           gzipped,
		"gzip in zip":    func(t *testing.T, content string) string { return zipped(t, gzipped(t, content)) },
	} {
		secret := encode(t, "Publish with "+madeUpTokens(2)[1]+" today")
		if foundInFile(t, New(""), secret) != secret {
			t.Errorf("%s: the whole file does not count as secret", name)
		}
		if got := foundInFile(t, New(""), encode(t, "Publish nothing at all today")); got != "" {
			t.Errorf("%s: found %q in a harmless file", name, got)
		}
	}
}

func TestWhatCannotBeUnpackedIsAnError(t *testing.T) {
	for why, content := range map[string]string{
		"only zip and gzip": "\xfd7zXZ\x00more",
		"more than 32":      gzipped(t, strings.Repeat("\x00", maxUnpackedBytes+1)),
		"nested":            zipped(t, zipped(t, zipped(t, zipped(t, "deep")))),
		"EOF":               gzipped(t, "cut short")[:14],
	} {
		_, err := New("").File("bundle", []byte(content))
		want.Says(t, err, why)
	}
}

func TestCache(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cache", "scan.json")
	token := madeUpTokens(3)[0]
	content := "Use " + token
	var launches sync.WaitGroup
	for range 4 {
		launches.Go(func() {
			s := New(path)
			want.Equal(t, foundInFile(t, s, content), token)
			want.OK(t, s.Save())
		})
	}
	launches.Wait()
	saved, err := os.ReadFile(path)
	want.OK(t, err)
	info, err := os.Stat(path)
	want.OK(t, err)
	if bytes.Contains(saved, []byte(token[4:14])) || info.Mode().Perm() != 0o600 {
		t.Errorf("the cache has mode %v, and holds %s", info.Mode(), saved)
	}

	for name, c := range map[string]struct {
		file    string
		rescans bool
	}{
		"as saved":       {string(saved), false},
		"cut short":      {string(saved[:20]), true},
		"of other rules": {strings.Replace(string(saved), `"rules":"`, `"rules":"old`, 1), true},
		"out of range":   {strings.Replace(string(saved), "[[4,44]]", "[[4,4400]]", 1), true},
	} {
		want.OK(t, os.WriteFile(path, []byte(c.file), 0o600))
		s := New(path)
		want.Equal(t, foundInFile(t, s, content), token)
		if s.cache.changed != c.rescans {
			t.Errorf("with a cache %s, scanned again: %v", name, s.cache.changed)
		}
	}
}
