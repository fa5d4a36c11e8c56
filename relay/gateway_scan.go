package relay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxModelNesting bounds the part of a call that the vendor interprets. A tool's schema and input may go deeper.
	maxModelNesting = 64
	// An image or a document counts as at least minMediaTokens, and as one token for mediaBytesPerToken.
	minMediaTokens     = 1600
	mediaBytesPerToken = 200

	urlSource      = "a URL in place of content"
	otherContainer = "a container that was made elsewhere"
)

// All names below are as foldName returns them.
var (
	// dataKeys hold what the vendor only passes on to the model, or what it has itself said in an earlier answer.
	dataKeys = []string{
		"inputschema", "inputexamples", "parameters", "outputschema", "schema", "arguments", "metadata", "clientmetadata",
		"citations", "annotations", "action", "results",
	}
	// fetchKeys make the vendor fetch by being there: the last two can bring tools that the call does not show.
	fetchKeys = map[string]string{"mcpservers": "mcp_servers", "websearchoptions": "web_search_options", "prompt": "a stored prompt", "plugins": "plugins"}
	// localTools run in the box, or at the vendor with no network unless the call asks for one.
	localTools = []string{
		"custom", "function", "namespace", "localshell", "shell", "applypatch", "computer", "computeruse", "computerusepreview",
		"bash", "texteditor", "memory", "toolsearch", "toolsearchtoolregex", "toolsearchtoolbm", "advisor",
		"codeexecution", "codeinterpreter", "filesearch", "imagegeneration",
	}
	// searchModel matches those that search and open pages with no tool in the call.
	searchModel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)-search|deep-research|:online`) })
)

// requestScan is what one pass over a call's JSON finds. It judges every value of a key that comes
// twice, in any spelling, since servers differ in which they take.
type requestScan struct {
	decoder *jsontext.Decoder
	openAI  bool

	// fetch names the first thing that would have the vendor fetch an address.
	fetch                   string
	model                   string
	outputLimit             int64
	background              bool
	mediaBytes, mediaTokens int64
}

// place is the key that a value is under. An array's items have the array's place.
type place struct {
	key    string
	depth  int
	inTool bool
}

func (p place) isTop() bool { return p.depth == 1 }

func scanModelRequest(body []byte, openAI bool) (*requestScan, error) {
	s := &requestScan{openAI: openAI}
	// JavaScript writes half a surrogate pair where it has cut a text.
	s.decoder = jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if s.decoder.PeekKind() != '{' {
		return s, errors.New("it is not an object")
	}
	if err := s.value(place{}); err != nil {
		return s, err
	}
	if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return s, errors.New("something follows the object")
	}
	return s, nil
}

// foldName keeps only a name's letters, in lower case. It so drops a tool's date, too.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		r = unicode.ToLower(unicode.ToUpper(r))
		if r >= 'a' && r <= 'z' {
			return r
		}
		return -1
	}, name)
}

func (s *requestScan) found(what string) { s.fetch = cmp.Or(s.fetch, what) }

func (s *requestScan) value(at place) error {
	if s.decoder.StackDepth() > maxModelNesting {
		return fmt.Errorf("it is more than %d levels deep", maxModelNesting)
	}
	token, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		return s.object(at)
	case '[':
		for s.decoder.PeekKind() != ']' {
			if err := s.value(at); err != nil {
				return err
			}
		}
		_, err = s.decoder.ReadToken()
	case '"':
		s.text(at, token)
	case '0':
		if at.isTop() && slices.Contains([]string{"maxtokens", "maxoutputtokens", "maxcompletiontokens"}, at.key) {
			s.outputLimit = max(s.outputLimit, min(token.Int(), maxCount))
		}
	case 't':
		s.background = s.background || at.isTop() && at.key == "background"
	}
	return err
}

// objectScan is what can be judged only once all of an object has been read.
type objectScan struct {
	// searches is set for OpenAI's web search. It keeps to the vendor's cache if cached is set and live is not.
	searches, cached, live bool
	// hasURL is harmless in a result of an earlier search, which says where it came from.
	hasURL, isResult, isOther bool
}

func (s *requestScan) object(at place) error {
	if at.isTop() && fetchKeys[at.key] != "" {
		s.found(fetchKeys[at.key])
	}
	var o objectScan
	for s.decoder.PeekKind() != '}' {
		name, err := s.decoder.ReadToken()
		if err == nil {
			err = s.member(at, name.String(), &o)
		}
		if err != nil {
			return err
		}
	}
	if o.searches && (o.live || !o.cached) {
		s.found("a web search that opens pages")
	}
	if o.hasURL && (o.isOther || !o.isResult) {
		s.found(urlSource)
	}
	_, err := s.decoder.ReadToken()
	return err
}

func (s *requestScan) member(of place, name string, o *objectScan) error {
	isTool := of.key == "tools"
	at := place{key: foldName(name), depth: of.depth + 1, inTool: of.inTool || isTool}
	next := s.decoder.PeekKind()
	switch {
	case at.key == "type" && next == '"':
		kind, err := s.decoder.ReadToken()
		if err == nil {
			s.objectType(of, kind.String(), o)
		}
		return err
	case at.key == "type" && next != 'n' && isTool:
		s.found("a tool of no known type")
	case at.key == "url" && next == '"' && of.key == "content":
		o.hasURL = true
	case isTool && strings.HasSuffix(at.key, "webaccess"):
		o.cached = o.cached || next == 'f' && name == "external_web_access"
		o.live = o.live || next != 'f'
	case slices.Contains(dataKeys, at.key), at.key == "input" && !at.isTop():
	default:
		return s.value(at)
	}
	return s.decoder.SkipValue()
}

// objectType refuses any tool that is not known to stay off the network.
func (s *requestScan) objectType(of place, name string, o *objectScan) {
	kind := foldName(name)
	isResult := kind == "websearchresult" || kind == "webfetchresult"
	o.isResult = o.isResult || isResult
	o.isOther = o.isOther || !isResult
	switch {
	case of.key == "tools" && kind == "websearch":
		// Anthropic's search takes a query, and no address.
		o.searches = s.openAI
	case of.key == "tools" && !slices.Contains(localTools, kind), kind == "webfetch", kind == "mcp", kind == "mcptoolset":
		s.found(fmt.Sprintf("a tool of the type %.40q", name))
	case kind == "url":
		s.found(urlSource)
	case kind == "containerreference":
		s.found(otherContainer)
	case of.key == "networkpolicy" && kind != "disabled":
		s.found("a container with a network")
	}
}

func (s *requestScan) text(at place, token jsontext.Token) {
	switch {
	case at.isTop() && at.key == "model":
		s.model = token.String()
		if searchModel().MatchString(s.model) {
			s.found("a model that searches the web")
		}
	case at.isTop() && at.key == "mcpservers":
		s.found(fetchKeys[at.key])
	case at.key == "container" && at.inTool:
		s.found(otherContainer)
	case strings.HasSuffix(at.key, "url"), strings.HasSuffix(at.key, "uri"):
		if address := token.String(); isDataURL(address) {
			s.media(address)
		} else if address != "" {
			s.found(urlSource)
		}
	case at.key == "filedata", at.key == "fileid":
		// Some servers take an address here too.
		if value := token.String(); !isDataURL(value) && strings.Contains(value, ":") {
			s.found(urlSource)
		} else {
			s.media(value)
		}
	case at.key == "data":
		// A document of plain text is here too.
		if value := token.String(); !strings.Contains(value, " ") {
			s.media(value)
		}
	}
}

func isDataURL(address string) bool {
	const scheme = "data:"
	return len(address) >= len(scheme) && strings.EqualFold(address[:len(scheme)], scheme)
}

// media notes an image or a document, which takes far fewer tokens than a text of its size.
func (s *requestScan) media(encoded string) {
	size := int64(len(encoded))
	s.mediaBytes += size
	s.mediaTokens += min(estimateTokens(size), max(minMediaTokens, size/mediaBytesPerToken))
}
