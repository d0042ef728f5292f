package ui

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	logTailBytes = 64 << 10
	maxLogTabs   = 20
)

// terminalCodes matches the colours and cursor movements that programs write for a terminal.
var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]") })

// logPanel is the end of one of a container's logs.
type logPanel struct {
	container api.Container
	tabs      []choice
	shown     api.Log
	text      string
	refusal   error // the rest of the page is still worth showing
}

func containerPage(v *visit) (page, error) {
	c, err := decode[api.Container](v.api.GetContainer(v.ctx, v.id()))
	if err != nil {
		return page{}, err
	}
	app, err := decode[api.App](v.api.GetApp(v.ctx, c.AppID, nil))
	return page{title: containerName(c) + " of " + app.Name, section: "/ui/apps", body: containerView(app, readLog(v, c))}, err
}

func readLog(v *visit, c api.Container) *logPanel {
	list, err := decode[api.LogList](v.api.ListLogs(v.ctx, c.ID))
	panel := &logPanel{container: c, refusal: err}
	if len(list.Logs) == 0 {
		return panel
	}
	slices.Reverse(list.Logs) // they come by name: files, stderr, stdout
	wanted := v.query.Get("log")
	if wanted == "" && tone(containerState(c)) == "bad" {
		wanted = "stderr"
	}
	panel.shown = list.Logs[max(0, slices.IndexFunc(list.Logs, func(log api.Log) bool { return log.Name == wanted }))]
	for _, log := range list.Logs[:min(len(list.Logs), maxLogTabs)] {
		panel.tabs = append(panel.tabs, choice{log.Name, v.link("log", log.Name) + "#output", log == panel.shown})
	}
	var tail []byte
	tail, panel.refusal = bodyOf(v.api.GetLog(v.ctx, c.ID, &api.GetLogParams{Name: &panel.shown.Name, Tail: new(int64(logTailBytes))}))
	panel.text = terminalCodes().ReplaceAllString(strings.ToValidUTF8(string(tail), "\uFFFD"), "")
	return panel
}

func (p *logPanel) downloadURL() string {
	return containerURL(p.container.ID) + "/log?" + url.Values{"log": {p.shown.Name}}.Encode()
}

// downloadLog lets the API write straight to the browser, since a log can be large.
func downloadLog(w http.ResponseWriter, v *visit) error {
	name := v.text("log")
	// Asking for one byte first lets a refusal come as a page.
	if _, err := bodyOf(v.api.GetLog(v.ctx, v.id(), &api.GetLogParams{Name: name, Tail: new(int64(1))})); err != nil {
		return err
	}
	call, err := api.NewGetLogRequest(v.api.Server, v.id(), &api.GetLogParams{Name: name})
	if err != nil {
		return err
	}
	file := v.id() + "-" + path.Base(cmp.Or(api.OrZero(name), "stdout")) + ".log"
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file}))
	v.caller.serve(w, call.WithContext(v.ctx))
	return nil
}
