// Package browser_test drives the web interface in headless Chromium, against `bobbin dev`.
// It is a module of its own, to keep the driver out of the product's dependencies.
package browser_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// patience bounds the whole test. It is long, because only a failing test uses it up.
	patience = 3 * time.Minute
	interval = 50 * time.Millisecond
)

type cluster struct {
	t            *testing.T
	binary, home string
	link         string // that `bobbin dev` printed
}

func startCluster(t *testing.T) *cluster {
	binary, err := filepath.Abs("../../bin/bobbin")
	require.NoError(t, err)
	c := &cluster{t: t, binary: binary, home: t.TempDir()}
	dev := c.command("dev", "--listen", "127.0.0.1:0", "--vcores", "4", "--memory", "8Gi")
	output, err := dev.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, dev.Start(), "`make test-browser` builds the binary")
	t.Cleanup(func() {
		assert.NoError(t, dev.Process.Signal(os.Interrupt))
		assert.NoError(t, dev.Wait())
	})
	pattern := regexp.MustCompile(`http://\S+/sign-in\S+`)
	for lines := bufio.NewScanner(output); c.link == "" && lines.Scan(); {
		c.link = pattern.FindString(lines.Text())
	}
	require.NotEmpty(t, c.link)
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.home, []string{"HOME=" + c.home, "PATH=" + os.Getenv("PATH")}, c.t.Output()
	return cmd
}

func (c *cluster) run(args ...string) string {
	output, err := c.command(args...).Output()
	require.NoError(c.t, err)
	return strings.TrimSpace(string(output))
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab starts a browser. Chromedp finds it on the PATH, and turns its sandbox off only for root.
func openTab(t *testing.T) tab {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WindowSize(1200, 600), chromedp.WSURLReadTimeout(patience),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, action))
}

func (b tab) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// eval runs a script in which $ finds an element.
func (b tab) eval(script string) (any, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[any]("{ const $ = (query) => document.querySelector(query); "+script+" }"))
}

func (b tab) value(script string) any {
	b.t.Helper()
	value, err := b.eval(script)
	require.NoError(b.t, err, script)
	return value
}

// await outlasts errors, since the page may be loading.
func (b tab) await(condition string) {
	b.t.Helper()
	for {
		if holds, _ := b.eval(`document.readyState === "complete" && Boolean(` + condition + ")"); holds == true {
			return
		}
		require.NoError(b.t, b.ctx.Err(), "waiting for %s", condition)
		time.Sleep(interval)
	}
}

func (b tab) awaitText(query, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("$(%q).textContent.includes(%q)", query, text))
}

// open leaves the page as a link would, and waits until it has gone.
func (b tab) open(address string) {
	b.t.Helper()
	b.value(fmt.Sprintf("window.isLeft = true; setTimeout(() => location.assign(%q))", address))
	b.await("!window.isLeft && !document.body.hidden")
}

// activate presses Enter on an element.
func (b tab) activate(query string) {
	b.t.Helper()
	b.value(fmt.Sprintf("$(%q).focus()", query))
	b.press("\r")
}
