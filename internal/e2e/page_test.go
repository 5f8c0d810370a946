package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/rogpeppe/go-internal/testscript"
)

var browsers sync.Map // by script

func browser(ts *testscript.TestScript) context.Context {
	if ctx, ok := browsers.Load(ts); ok {
		return ctx.(context.Context)
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, _ = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Env("HOME="+ts.Getenv("HOME")),
		chromedp.WindowSize(1360, 1000))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ts.Defer(func() { closeTab(); stop() })
	browsers.Store(ts, ctx)
	return ctx
}

// aim is a script that returns where to click, if the target is there and ready. It notes what the next click lands on.
const aim = `((text) => {
	const wanted = (e) => e.innerText.replace(/\s+/g, ' ').startsWith(text) && e.checkVisibility() && !e.ariaDisabled;
	const target = [...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button')].find(wanted);
	if (!target) return '';
	target.scrollIntoView({block: 'nearest'});
	window.landed = 'nothing';
	removeEventListener('click', window.judge, true);
	window.judge = (click) => { window.landed = target.contains(click.target) ? 'it' : click.target.outerHTML.slice(0, 300); };
	addEventListener('click', window.judge, {capture: true, once: true});
	const {x, y, width, height} = target.getBoundingClientRect();
	return [x + width / 2, y + height / 2].map(Math.round).join(' ');
})`

type tab struct{ ts *testscript.TestScript }

func (t tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.ts.Check(chromedp.Do(browser(t.ts), actions...))
}

func (t tab) evaluate(script string) string {
	value, err := chromedp.Run(browser(t.ts), chromedp.Evaluate[string]("String("+script+")"))
	t.ts.Check(err)
	return value
}

func (t tab) text() string { return t.evaluate("document.body.innerText") }

// pointer returns where the mouse is.
func (t tab) pointer() (x, y float64) {
	_, err := fmt.Sscan(t.ts.Getenv("POINTER"), &x, &y)
	t.ts.Check(err)
	return x, y
}

func (t tab) move(to string) {
	t.ts.Setenv("POINTER", to)
	x, y := t.pointer()
	t.do(chromedp.MouseEvent("mouseMoved", x, y))
}

// click brings the mouse to the target as a hand would, and presses it once.
func (t tab) click(text string) {
	t.move("0 0")
	eventually(t.ts, false, "^on it$", func() string {
		switch at := t.evaluate(aim + "(" + strconv.Quote(text) + ")"); at {
		case "":
			return "no such link or button in:\n" + t.text()
		case t.ts.Getenv("POINTER"):
			return "on it"
		default:
			t.move(at)
			return "it keeps moving"
		}
	})
	t.do(chromedp.MouseClickXY(t.pointer()))
	if landed := t.evaluate("window.landed"); landed != "it" {
		t.ts.Fatalf("the click on %q landed on %s", text, landed)
	}
}

func (t tab) shoot(name string) {
	for _, shot := range []struct {
		name, scheme  string
		width, height int64
	}{{"narrow", "dark", 390, 1100}, {"wide", "light", 1360, 900}} {
		t.do(chromedp.EmulateViewport(shot.width, shot.height))
		scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: shot.scheme}}
		must(chromedp.Call(browser(t.ts), emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: scheme}))
		t.evaluate("document.querySelector('main').scrollTo(0, 0)")
		if os.Getenv(shotsVar) == "" {
			continue
		}
		image := must(chromedp.Run(browser(t.ts), chromedp.CaptureScreenshot()))
		t.ts.Check(os.WriteFile(filepath.Join(kit, "shots", name+"-"+shot.name+".png"), image, 0o644))
	}
}

// page drives headless Chromium:
//
//	page open FILE      goes to the address in a file
//	page shows PATTERN  waits until its text matches, or with !, does not
//	page click TEXT     clicks the first link or button that starts with the text, once, and fails if that misses
//	page again          clicks where the mouse is
//	page keys TEXT      types; \t, \r and \x1b are Tab, Enter and Escape
//	page width PIXELS   resizes it
//	page eval SCRIPT    prints a script's value
//	page until SCRIPT   waits until that is true
//	page time NAME      prints how long the last `shows` waited
//	page shoot NAME     takes screenshots: narrow and dark, and wide and light, as it then stays
func cmdPage(ts *testscript.TestScript, neg bool, args []string) {
	switch t := (tab{ts}); args[0] {
	case "open":
		t.do(chromedp.Navigate(strings.TrimSpace(ts.ReadFile(args[1]))))
	case "shows":
		start := time.Now()
		eventually(ts, neg, args[1], t.text)
		ts.Setenv("WAITED", time.Since(start).String())
	case "click":
		t.click(args[1])
	case "again":
		t.do(chromedp.MouseClickXY(t.pointer()))
	case "keys":
		t.do(chromedp.KeyEvent(must(strconv.Unquote(`"` + args[1] + `"`))))
	case "width":
		t.do(chromedp.EmulateViewport(must(strconv.ParseInt(args[1], 10, 64)), 900))
	case "eval":
		fmt.Fprintln(ts.Stdout(), t.evaluate(args[1]))
	case "until":
		eventually(ts, false, "^true$", func() string { return t.evaluate(args[1]) })
	case "time":
		ts.Logf("%s: %s", args[1], ts.Getenv("WAITED"))
	case "shoot":
		t.shoot(args[1])
	default:
		ts.Fatalf("page has no %s", args[0])
	}
}
