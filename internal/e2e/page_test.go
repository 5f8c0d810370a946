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
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Env("HOME="+ts.Getenv("HOME")), chromedp.WindowSize(1360, 1000))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ts.Defer(func() { closeTab(); stop() })
	browsers.Store(ts, ctx)
	return ctx
}

// aim is a script that finds where to click. The page is live, so the target may
// move before the click arrives; one that lands on anything else has no effect.
const aim = `((text) => {
	const wanted = (e) => e?.innerText.replace(/\s+/g, ' ').startsWith(text) && e.checkVisibility();
	const target = [...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button')].find(wanted);
	if (!target) return '';
	window.outcome = 'missed';
	removeEventListener('click', window.judge, true);
	window.judge = (click) => {
		if (wanted(click.target.closest('a, button'))) window.outcome = 'hit';
		else { click.preventDefault(); click.stopPropagation(); }
	};
	addEventListener('click', window.judge, {capture: true, once: true});
	target.scrollIntoView({block: 'center'});
	const {x, y, width, height} = target.getBoundingClientRect();
	return [x + width / 2, y + height / 2].join(' ');
})`

// page drives headless Chromium:
//
//	page open FILE      goes to the address in a file
//	page shows PATTERN  waits until its text matches, or with !, does not
//	page click TEXT     clicks the first link or button that starts with the text
//	page keys TEXT      types; \t, \r and \x1b are Tab, Enter and Escape
//	page eval SCRIPT    prints a script's value
//	page time NAME      prints how long the last `shows` waited
//	page shoot NAME     takes screenshots: narrow and dark, and wide and light
func cmdPage(ts *testscript.TestScript, neg bool, args []string) {
	do := func(actions ...chromedp.Action[chromedp.Void]) { ts.Check(chromedp.Do(browser(ts), actions...)) }
	evaluate := func(script string) string {
		value, err := chromedp.Run(browser(ts), chromedp.Evaluate[string]("String("+script+")"))
		ts.Check(err)
		return value
	}
	switch args[0] {
	case "open":
		do(chromedp.Navigate(strings.TrimSpace(ts.ReadFile(args[1]))))
	case "shows":
		start := time.Now()
		eventually(ts, neg, args[1], func() string { return evaluate("document.body.innerText") })
		ts.Setenv("WAITED", time.Since(start).String())
	case "click":
		eventually(ts, false, "^hit$", func() string {
			var x, y float64
			if _, err := fmt.Sscan(evaluate(aim+"("+strconv.Quote(args[1])+")"), &x, &y); err != nil {
				return "no such link or button in:\n" + evaluate("document.body.innerText")
			}
			do(chromedp.MouseClickXY(x, y))
			return evaluate("window.outcome")
		})
	case "keys":
		do(chromedp.KeyEvent(must(strconv.Unquote(`"` + args[1] + `"`))))
	case "eval":
		fmt.Fprintln(ts.Stdout(), evaluate(args[1]))
	case "time":
		ts.Logf("%s: %s", args[1], ts.Getenv("WAITED"))
	case "shoot":
		for _, shot := range []struct {
			name, scheme  string
			width, height int64
		}{{"narrow", "dark", 420, 1300}, {"wide", "light", 1360, 1000}} {
			do(chromedp.EmulateViewport(shot.width, shot.height))
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: shot.scheme}}
			must(chromedp.Call(browser(ts), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme}))
			evaluate("document.querySelector('main').scrollTo(0, 0)")
			image := must(chromedp.Run(browser(ts), chromedp.CaptureScreenshot()))
			ts.Check(os.WriteFile(filepath.Join(kit, "shots", args[1]+"-"+shot.name+".png"), image, 0o644))
		}
	default:
		ts.Fatalf("page has no %s", args[0])
	}
}
