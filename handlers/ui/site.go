// Package ui serves the web interface and the API's reference.
//
// The pages are a client of the API. Whatever they show or do is a call to its handler with
// the token of the person who signed in, so they have no permissions of their own to get wrong.
package ui

//go:generate go tool templ generate -log-level warn

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed assets
var assets embed.FS

const (
	home         = "/ui/"
	maxFormBytes = 16 << 10

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Site serves the pages, and hands every other request to the API.
type Site struct {
	api, pages      http.Handler
	links, sessions *tickets
	history         history
}

// New returns a site in front of the API's handler.
func New(api http.Handler) *Site {
	s := &Site{api: api, links: newTickets(linkLifetime), sessions: newTickets(sessionLifetime)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler(home, http.StatusFound))
	mux.Handle("GET /ui/assets/{file}", http.StripPrefix("/ui", http.FileServerFS(assets)))
	mux.HandleFunc("GET /docs", showReference)
	mux.HandleFunc("GET "+signInPath, s.signIn)
	mux.HandleFunc("POST /ui/sign-out", s.signOut)

	mux.Handle("GET /ui/{$}", s.show(s.overview))
	mux.Handle("GET /ui/queues", s.show(queuesPage))
	mux.Handle("GET /ui/apps", s.show(appsPage))
	mux.Handle("GET /ui/apps/{id}", s.show(appPage))
	mux.Handle("GET /ui/containers/{id}", s.show(containerPage))
	mux.Handle("GET /ui/containers/{id}/log", s.visit(downloadLog))
	mux.Handle("GET /ui/nodes", s.show(nodesPage))
	mux.Handle("GET /ui/nodes/{id}", s.show(nodePage))
	mux.Handle("GET /ui/", s.show(unknownPage))

	mux.Handle("POST /ui/apps/{id}/kill", s.act(killApp, appURL))
	mux.Handle("POST /ui/nodes/{id}/drain", s.act(drainNode, nodeURL))
	mux.Handle("POST /ui/nodes/{id}/resume", s.act(resumeNode, nodeURL))

	s.pages = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), maxFormBytes)
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := r.URL.Path; path != "/" && path != "/docs" && path != "/ui" && !strings.HasPrefix(path, home) {
		s.api.ServeHTTP(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	s.pages.ServeHTTP(w, r)
}
