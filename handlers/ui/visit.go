package ui

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// A visit is one request from someone who has signed in.
type visit struct {
	site      *Site
	sessionID string
	ctx       context.Context
	request   *http.Request
	query     url.Values
	caller    caller
	api       *client.Client
	cluster   api.Cluster

	path        string                  // without the session's key
	zoomPrefix  string                  // what the links of a grid's cells share, once one is made
	triesByTask map[int][]api.Container // those read so far, of the one application that a page is about
}

// A page is what goes inside the layout.
type page struct {
	title   string
	section string // the address of its entry in the navigation
	body    templ.Component
	isLive  bool
}

// visit lets serve answer a browser whose session and token are good, and words its refusals.
func (s *Site) visit(serve func(http.ResponseWriter, *visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.serveSession(w, r, sessionOf(r).id(), serve) }
}

func (s *Site) serveSession(w http.ResponseWriter, r *http.Request, id string, serve func(http.ResponseWriter, *visit) error) {
	token, err := s.sessions.Token(r, id)
	v := &visit{site: s, sessionID: id, ctx: r.Context(), request: r, query: r.URL.Query(), caller: caller{s.api, token}}
	v.path, v.triesByTask = sessionOf(r).plain(r.URL.Path), map[int][]api.Container{}
	if v.api = v.caller.client(); err == nil {
		v.cluster, err = client.Decode[api.Cluster](v.api.GetCluster(v.ctx))
	}
	if err == nil {
		err = serve(w, v)
	}
	if err != nil {
		refuse(w, r, &v.cluster, err)
	}
}

func problemOf(err error) *api.Problem {
	if refused, ok := errors.AsType[*api.Problem](err); ok {
		return refused
	}
	return problem(http.StatusInternalServerError, err.Error())
}

func refuse(w http.ResponseWriter, r *http.Request, cluster *api.Cluster, err error) {
	refused := problemOf(err)
	if refused.Status == http.StatusUnauthorized {
		showSignIn(w, r, sentence(refused.Detail))
		return
	}
	// A page that the server is too busy for comes back by itself.
	willPass := refused.Status == http.StatusServiceUnavailable || refused.Status == http.StatusTooManyRequests
	shown := page{title: refused.Title, body: problemView(refused), isLive: willPass && r.Method == http.MethodGet}
	render(w, r, refused.Status, layout(shown, cluster))
}

// show serves a page that keeps itself up to date.
func (s *Site) show(load func(*visit) (page, error)) http.HandlerFunc {
	return s.visit(func(w http.ResponseWriter, v *visit) error {
		loaded, err := load(v)
		if err == nil {
			loaded.isLive = true
			render(w, v.request, http.StatusOK, layout(loaded, &v.cluster))
		}
		return err
	})
}

// An action does what a form asks, and returns the address of what it changed.
type action func(*visit) (address string, _ error)

// act serves a form, and then leads to the page of what it changed.
func (s *Site) act(do action) http.HandlerFunc {
	return s.visit(func(w http.ResponseWriter, v *visit) error {
		address, err := do(v)
		if err == nil {
			http.Redirect(w, v.request, sessionOf(v.request).keyed(address), http.StatusSeeOther)
		}
		return err
	})
}

func render(w http.ResponseWriter, r *http.Request, status int, whole templ.Component) {
	templ.Handler(whole, templ.WithStatus(status)).ServeHTTP(w, r)
}

func unknownPage(*visit) (page, error) {
	return page{}, problem(http.StatusNotFound, "there is no such page")
}

// seesInside reports whether the API will show the visitor an application's command, output and use.
func (v *visit) seesInside(app api.App) bool {
	return v.cluster.Caller.User == app.User || v.cluster.Caller.Role == api.TokenRoleAdmin
}

func (v *visit) id() string { return v.request.PathValue("id") }

// text returns a parameter of the query, or nil if it is empty.
func (v *visit) text(name string) *string {
	if text := strings.TrimSpace(v.query.Get(name)); text != "" {
		return &text
	}
	return nil
}

// number returns a parameter of the query, or nil unless it is a whole number.
func (v *visit) number(name string) *int {
	number, err := strconv.ParseUint(v.query.Get(name), 10, 31)
	if err != nil {
		return nil
	}
	return new(int(number))
}

// link returns this page's address with other values for some parameters, given as name, value, name, value.
// An empty value removes its parameter. The way back through a list goes with the page, unless it is given too.
func (v *visit) link(changes ...string) string {
	address, query := url.URL{Path: v.path}, maps.Clone(v.query)
	for change := range slices.Chunk(changes, 2) {
		if query.Del(change[0]); change[1] != "" {
			query.Set(change[0], change[1])
		}
		if change[0] == "page" {
			query.Del("back")
		}
	}
	address.RawQuery = query.Encode()
	return address.String()
}

func appURL(id string) string       { return "/ui/apps/" + url.PathEscape(id) }
func containerURL(id string) string { return "/ui/containers/" + url.PathEscape(id) }
func nodeURL(id string) string      { return "/ui/nodes/" + url.PathEscape(id) }

func appsURL(filter, value string) string {
	return "/ui/apps?" + url.Values{filter: {value}}.Encode()
}
