package ui

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// A visit is one request from someone who has signed in.
type visit struct {
	ctx     context.Context
	request *http.Request
	query   url.Values
	caller  caller
	api     *api.Client
	cluster api.Cluster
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
	return func(w http.ResponseWriter, r *http.Request) {
		token, isSignedIn := s.sessions.read(sessionOf(r).secret())
		if !isSignedIn {
			showSignIn(w, r, "")
			return
		}
		v := &visit{ctx: r.Context(), request: r, query: r.URL.Query(), caller: caller{s.api, token}}
		v.api = &api.Client{Server: "/", Client: v.caller}
		var err error
		if v.cluster, err = decode[api.Cluster](v.api.GetCluster(v.ctx)); err == nil {
			err = serve(w, v)
		}
		if err != nil {
			v.refuse(w, err)
		}
	}
}

func (v *visit) refuse(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[*api.Problem](err)
	if !ok {
		refused = problem(http.StatusInternalServerError, err.Error())
	}
	if refused.Status == http.StatusUnauthorized {
		showSignIn(w, v.request, sentence(refused.Detail))
		return
	}
	// A page that the server is too busy for comes back by itself.
	willPass := refused.Status == http.StatusServiceUnavailable || refused.Status == http.StatusTooManyRequests
	shown := page{title: refused.Title, body: problemView(refused), isLive: willPass && v.request.Method == http.MethodGet}
	render(w, v.request, refused.Status, layout(shown, &v.cluster))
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

// act serves a form, and then leads back to the page of what it changed.
func (s *Site) act(call func(*visit) (*http.Response, error), pageOf func(id string) string) http.HandlerFunc {
	return s.visit(func(w http.ResponseWriter, v *visit) error {
		_, err := bodyOf(call(v))
		if err == nil {
			http.Redirect(w, v.request, sessionOf(v.request).keyed(pageOf(v.id())), http.StatusSeeOther)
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
// An empty value removes its parameter.
func (v *visit) link(changes ...string) string {
	address, query := url.URL{Path: sessionOf(v.request).plain(v.request.URL.Path)}, v.request.URL.Query()
	for change := range slices.Chunk(changes, 2) {
		if query.Del(change[0]); change[1] != "" {
			query.Set(change[0], change[1])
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
