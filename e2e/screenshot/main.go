// Screenshot takes the README's picture of the web page, with real agents and a scripted model.
package main

import (
	"flag"
	"fmt"
	"path/filepath"

	"agentbox/e2e/browser"
	"agentbox/e2e/rig"
)

const cart = `export function total(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}
`

const cartTest = `import { equal } from "node:assert";
import { test } from "node:test";
import { total } from "./cart.js";

test("counts each item as often as it was ordered", () => {
  equal(total([{ price: 300, quantity: 2 }]), 600);
});
`

func main() {
	all := flag.String("all", "", "take every page into this `folder` instead")
	flag.Parse()
	rig.Main(func(t rig.T) {
		w := rig.NewWorldOn(t, "local")
		tab := browser.Open(t, w, stage(w))
		tab.Await("#rows", "May it push")
		tab.Await("#beside", "cart.test.js")
		if *all == "" {
			tab.Save(filepath.Join(rig.Root(t), "docs", "web.png"))
			return
		}
		for name, width := range map[string]int64{"light": 1280, "dark": 390} {
			tab.Resize(width, 760, name)
			for i, path := range []string{"/", "/boxes", "/usage", "/audit", "/boxes/gone/files", "/boxes/cart-total/conversation",
				"/boxes/cart-total/changes", "/boxes/cart-total/terminal", "/boxes/cart-total/files", "/boxes/cart-total/services"} {
				tab.Go(path)
				tab.Eval("new Promise(done => setTimeout(done, 700))")
				tab.Save(filepath.Join(*all, fmt.Sprintf("%s-%d.png", name, i)))
			}
		}
	})
}

// stage leaves an agent in each state.
func stage(w *rig.World) rig.Dir {
	w.InstallAgents()
	model := w.ServeModel()
	shop := w.Project("shop")
	shop.Write("src/cart.js", cart)
	shop.Write("agentbox.yaml", "services: {web: {command: 'echo Listening on 3000; sleep 9999', expose: {port: 3000}}}\n")
	shop.Sh("git add -A; git commit -qm 'Add the cart'")
	w.ServeGitOverHTTP().Publish(shop, "shop")
	file := func(agent, name, priority, prompt string, steps ...string) {
		model.On(prompt, steps...)
		shop.Agentbox(agent, "--provider", "local", "-n", name, "--priority", priority, "-i", prompt)
	}
	file("claude", "cart-total", "urgent", "The cart ignores quantities",
		"sh sed -i 's/item.price/item.price * item.quantity/' src/cart.js",
		"sh cat >src/cart.test.js <<'END'\n"+cartTest+"END\ngit add -A; git commit -m 'Count quantities'",
		"say The total now multiplies each price by its quantity, and a test covers it. Should an item with no quantity count once?")
	file("codex", "readme", "low", "Explain how to run the tests", "sh echo 'Run node --test.' >>README.md", "say The README has a line on running the tests.")
	shop.Agentbox("queue", "wait")
	file("codex", "release", "high", "Release version 1.4", "sh git commit --allow-empty -m 'Release 1.4'; git push origin HEAD:main", "sh sleep 999")
	file("claude", "search", "medium", "Add search to the catalogue", "sh sleep 999")
	return shop
}
