// Package browser drives `agentbox web` in headless Chromium.
package browser

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"agentbox/e2e/rig"
)

// Serve runs `agentbox web` in a folder until the test ends, and returns its origin and its key.
func Serve(t rig.T, dir rig.Dir, flags ...string) (origin, key string) {
	t.Helper()
	cmd := dir.Command("agentbox", append([]string{"web", "--no-open"}, flags...)...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("start agentbox web: %v", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}) // It ends by that signal.
	line, err := bufio.NewReader(output).ReadString('\n')
	origin, key, found := strings.Cut(strings.TrimSpace(line), "/?key=")
	if !found {
		t.Fatalf("agentbox web printed %q: %v", line, err)
	}
	return origin, key
}

// Tab is a browser's. It says yes to each confirmation, and fails the test on a script's error or a breach of a page's policy.
type Tab struct {
	// Origin is the server's, and Root the address that its pages are under.
	Origin, Root string
	t            rig.T
	ctx          context.Context
}

// Open serves the page from a folder, and logs a new browser in.
func Open(t rig.T, w *rig.World, dir rig.Dir) *Tab {
	t.Helper()
	rig.Need(t, "chromium")
	origin, key := Serve(t, dir)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.UserDataDir(w.Root.Join("browser")), chromedp.Env(w.Environ()...),
		chromedp.WSURLReadTimeout(w.Timeout), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true))
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	var listening sync.WaitGroup
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		closeTab()
		quit()
		listening.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	listening.Go(each(chromedp.Events(ctx, page.JavascriptDialogOpening), func(page.EventJavascriptDialogOpening) {
		_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // The tab may have gone.
	}))
	listening.Go(each(chromedp.Events(ctx, runtime.ExceptionThrown), func(event runtime.EventExceptionThrown) {
		t.Errorf("a script failed: %+v", event.ExceptionDetails.Exception)
	}))
	listening.Go(each(chromedp.Events(ctx, log.EntryAdded), func(event log.EventEntryAdded) {
		if strings.Contains(event.Entry.Text, "Content Security Policy") {
			t.Errorf("%s", event.Entry.Text)
		}
	}))
	tab := &Tab{Origin: origin, t: t, ctx: ctx}
	tab.Resize(1280, 760, "light")
	tab.Go(origin + "/?key=" + url.QueryEscape(key))
	tab.Await("h1", "Inbox")
	tab.Root = strings.TrimSuffix(tab.Eval("location.href"), "/")
	return tab
}

func each[Event any](events iter.Seq2[Event, error], handle func(Event)) func() {
	return func() {
		for event, ended := range events {
			if ended == nil {
				handle(event)
			}
		}
	}
}

// Do runs an action.
func (b *Tab) Do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b, action)
}

func must[T any](b *Tab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := try(b, action)
	if err != nil {
		b.t.Fatalf("in the browser: %v", err)
	}
	return value
}

func try[T any](b *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Go opens a path of the page, or a whole URL.
func (b *Tab) Go(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.Root + address
	}
	b.Do(chromedp.Navigate(address))
}

// Resize also sets the colour scheme.
func (b *Tab) Resize(width, height int64, scheme string) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, height))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatalf("in the browser: %v", err)
	}
}

// Eval returns the value of an expression as text, once any promise has settled.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	return must(b, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// Await waits until the first element of a selector shows each of the texts.
func (b *Tab) Await(selector string, texts ...string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		shown, err := try(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? 'nothing, in: ' + document.body.innerText", selector)))
		for _, text := range texts {
			if err == nil && (!strings.Contains(shown, text) || strings.HasPrefix(shown, "nothing, in: ")) {
				err = fmt.Errorf("%s does not show %q, but %s", selector, text, shown)
			}
		}
		return err
	})
}

// aim finds the centre of an element, once the page's scripts have run, and has a click that reaches it noted.
const aim = `(selector => {
	if (document.readyState !== "complete") throw new Error("the page is still loading");
	sessionStorage.clicked = "";
	addEventListener("click", (event) => { if (event.target.closest(selector)) sessionStorage.clicked = "yes" }, {capture: true, once: true});
	const element = document.querySelector(selector);
	element.scrollIntoView({block: "center"});
	const r = element.getBoundingClientRect();
	return [r.x + r.width/2, r.y + r.height/2];
})(%q)`

// Click clicks an element with the mouse. If a live page moves or replaces it just then, it aims again.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Await(selector, "")
	rig.Eventually(b.t, func() error {
		at, err := try(b, chromedp.Evaluate[[]float64](fmt.Sprintf(aim, selector)))
		if err != nil {
			return err
		}
		b.Do(chromedp.MouseClickXY(at[0], at[1]))
		// A page that cannot answer is on its way to another, which the click has asked for.
		if clicked, err := try(b, chromedp.Evaluate[string]("sessionStorage.clicked")); err == nil && clicked == "" {
			return fmt.Errorf("no click reaches %s", selector)
		}
		return nil
	})
}

// Type presses keys, of which "\r" is Enter. As on a keyboard, one that a page prevents gives no character.
func (b *Tab) Type(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key) // down, the character, up
		events[0].Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{events[0], events[2]} {
			if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event); err != nil {
				b.t.Fatalf("in the browser: %v", err)
			}
		}
	}
}

// Save writes a picture of the window.
func (b *Tab) Save(file string) {
	b.t.Helper()
	if err := os.WriteFile(file, must(b, chromedp.CaptureScreenshot()), 0o644); err != nil {
		b.t.Fatalf("%v", err)
	}
}
