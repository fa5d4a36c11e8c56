package model

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"reflect"
	"testing"
)

// Boxes store fingerprints, so the text that is hashed must never change.
func TestFingerprintsAreStable(t *testing.T) {
	header := http.Header{"X-Team": {"a"}}
	for hashed, credential := range map[string]Credential{
		`"ANTHROPIC_API_KEY" "s" "" ""`:         {Kind: AnthropicKey, Secret: "s"},
		`"ANTHROPIC_AUTH_TOKEN" "s" "" ""`:      {Kind: AnthropicToken, Secret: "s"},
		`"CLAUDE_CODE_OAUTH_TOKEN" "" "/f" "o"`: {Kind: ClaudeLogin, Secret: "s", Login: "/f", Owner: "o"},
		`"OPENAI_API_KEY" "s" "" ""`:            {Kind: OpenAIKey, Secret: "s"},
		`"a ChatGPT login" "" "/f" "o"`:         {Kind: ChatGPTLogin, Secret: "s", Login: "/f", Owner: "o"},
	} {
		got := Upstream{Credential: credential, URL: "u", Header: header}.Fingerprint()
		if want := fmt.Sprintf("%x", sha256.Sum256([]byte(hashed+` "u" map["X-Team":["a"]]`))); got != want {
			t.Errorf("the fingerprint of %s has changed", credential.Kind)
		}
	}
}

func TestAuthorizeReplacesWhatTheBoxSent(t *testing.T) {
	bearer := []string{"Bearer s"}
	for kind, want := range map[Kind]http.Header{
		AnthropicKey:   {KeyHeader: {"s"}},
		AnthropicToken: {"Authorization": bearer},
		ClaudeLogin:    {"Authorization": bearer, betaHeader: {oauthBeta}},
		OpenAIKey:      {"Authorization": bearer},
		ChatGPTLogin:   {"Authorization": bearer, accountHeader: {"o"}},
	} {
		got := http.Header{}
		for _, name := range []string{"Authorization", KeyHeader, "Api-Key", accountHeader, "Openai-Organization", "Openai-Project", "X-Team"} {
			got.Set(name, "from the box")
		}
		Upstream{Credential: Credential{Kind: kind, Secret: "s", Owner: "o"}, Header: http.Header{"X-Team": {"a"}}}.Authorize(got)
		want.Set("X-Team", "a")
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the headers are %v, want %v", kind, got, want)
		}
	}
}
