package network

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"Example.COM": "example.com", "example.com.:0443": "example.com:443", "*.Example.com:8443": "*.example.com:8443",
	"10.0.0.5:5432": "10.0.0.5:5432", "[FD00:0::1]:22": "[fd00::1]:22", "::1": "::1", "[::1]": "::1", "[::ffff:10.0.0.1]:80": "10.0.0.1:80",
}

var malformed = []string{
	"", "*", "*.", "a.*.com", "*example.com", "https://example.com", "example.com/path", "me@example.com", "example.com:", "example.com:0",
	"example.com:65536", ":80", "127.1", "2130706433", "0x7f000001", "*.0.0.1", "fe80::1%eth0", "10.0.0.0/8", "a..b", "-a.com", "a b",
	"a\n", "\u212aey.com", strings.Repeat("a", 64), strings.Repeat("a.", 127) + "a",
}

func TestEndpointsHaveOneSpelling(t *testing.T) {
	for given, want := range spellings {
		if got, err := parseEndpoint(given); err != nil || got.String() != want {
			t.Errorf("%s: got %s (%v), want %s", given, got, err, want)
		}
	}
	for _, given := range malformed {
		if got, err := parseEndpoint(given); err == nil {
			t.Errorf("%q was taken for %s", given, got)
		}
	}
}

func TestReach(t *testing.T) {
	for _, test := range []struct {
		mode            Mode
		allowed, target string
		want            Reach
	}{
		{"", "", "example.com:22", Public},
		{Open, "", "127.0.0.1:80", Public},
		{Open, "127.0.0.1:80", "127.0.0.1:80", Anywhere},
		{Restricted, "", "PyPI.org:443", Public},
		{Restricted, "", "deb.debian.org:80", Public},
		{Restricted, "", "pypi.org:22", Nowhere},
		{Restricted, "", "sub.pypi.org:443", Nowhere},
		{None, "", "pypi.org:443", Nowhere},
		{"newer", "", "pypi.org:443", Nowhere},
		{None, "example.com", "example.com:443", Private},
		{None, "example.com", "example.com:22", Nowhere},
		{None, "example.com:22", "example.com:443", Nowhere},
		{None, "*.example.com", "a.b.example.com:80", Public},
		{None, "*.example.com", "example.com:80", Nowhere},
		{None, "*.example.com", "badexample.com:80", Nowhere},
		{None, "db.example.com *.example.com", "db.example.com:80", Private},
		{None, "127.0.0.1:81", "localhost:81", Nowhere},
	} {
		endpoints, err := ParseEndpoints(strings.Fields(test.allowed))
		target, targetErr := ParseTarget("", test.target)
		if got := (Policy{test.mode, endpoints}).Reach(target); got != test.want || err != nil || targetErr != nil {
			t.Errorf("%+v: got %d (%v, %v)", test, got, err, targetErr)
		}
	}
}

func TestEachAddressNeedsItsReach(t *testing.T) {
	own := []netip.Prefix{netip.MustParsePrefix("203.0.113.0/29"), netip.MustParsePrefix("2001:db8:1::/64")}
	for least, addresses := range map[Reach]string{
		Public:  "203.0.113.8 198.51.100.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::198.51.100.1",
		Private: "127.0.0.1 127.8.9.1 0.0.0.0 :: ::1 ::ffff:127.0.0.1",
		Nearby: `203.0.113.6 2001:db8:1::9 fd00::1 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 192.0.0.192 198.18.0.1
			224.0.0.1 255.255.255.255 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
			2002:a00:1:: 2001::1 203.0.113.7 ::ffff:203.0.113.7`,
		Anywhere: "169.254.169.254 ::ffff:169.254.169.254 fe80::1%eth0 100.100.100.200 168.63.129.16 fd00:ec2::254",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if ip := netip.MustParseAddr(address); !least.Includes(ip, own) || (least-1).Includes(ip, own) {
				t.Errorf("%s does not need exactly the reach %d", address, least)
			}
		}
	}
}

func TestAllowHasALimitThatRepeatsDoNotCountAgainst(t *testing.T) {
	var p Policy
	for i := range maxEndpoints {
		e := Endpoint{host: fmt.Sprint("host", i)}
		if err := p.Allow(e, e); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Allow(Endpoint{host: "more"}); err == nil || len(p.Endpoints) != maxEndpoints {
		t.Errorf("got %d endpoints, and %v", len(p.Endpoints), err)
	}
}

func FuzzParse(f *testing.F) {
	for given := range spellings {
		f.Add("http", given)
	}
	for _, given := range malformed {
		f.Add("", given)
	}
	f.Fuzz(func(t *testing.T, scheme, given string) {
		if e, err := parseEndpoint(given); err == nil {
			var again Endpoint
			if stored, err := json.Marshal(e); err != nil || json.Unmarshal(stored, &again) != nil || again != e {
				t.Errorf("%#v came back from a record as %#v", e, again)
			}
		}
		target, err := ParseTarget(scheme, given)
		if err != nil {
			return
		}
		if strings.Trim(target.String(), "abcdefghijklmnopqrstuvwxyz0123456789_-.:[]") != "" {
			t.Errorf("%q is not safe to show or to dial", target)
		}
		// What a refusal tells the user to allow must allow it.
		named, err := parseEndpoint(target.String())
		if err != nil || (Policy{None, []Endpoint{named}}).Reach(target) < Private || (Policy{Mode: None}).Reach(target) != Nowhere {
			t.Errorf("naming %s does not decide whether it is reached (%v)", target, err)
		}
	})
}
