// Package yarnrest serves the REST API of Hadoop YARN's ResourceManager, /ws/v1/cluster, in JSON.
//
// It only translates. Each route stands for an operation of the native API, whose roles and
// limits it has, and what a caller may see or change is left to the service.
package yarnrest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// The paths that the API answers.
const (
	Root = "/ws/v1/cluster" // and all below it
	// Probe is where clients look for the active ResourceManager.
	Probe = "/cluster"
)

// Native is what this API shares with the native one.
type Native interface {
	// Measure runs a call and counts it in the operation's metrics. It words any failure, and logs one that is the server's fault.
	Measure(operation string, r *http.Request, serve func() error) *api.Problem
	// Admit serves a call whose bearer token may do the operation. Meanwhile it counts against its limits, and its connection is kept.
	Admit(operation string, r *http.Request, serve func(*auth.Identity) error) error
	// ReadBody hands an admitted request's body to decode, within the limits on bodies.
	ReadBody(w http.ResponseWriter, r *http.Request, decode func([]byte) error) error
	// SubmitRequest converts a submission under a reserved id.
	SubmitRequest(id ids.App, submission *api.Submission) (cluster.SubmitRequest, error)
}

type server struct {
	native  Native
	service *service.Service
	version string
	origins http.CrossOriginProtection
}

// A call is one admitted request.
type call struct {
	*http.Request
	reply http.ResponseWriter
	by    *service.Caller
	query url.Values
	app   ids.App // the one in the path, if any
}

// New returns the handler for [Root] and [Probe].
func New(native Native, operations *service.Service, version string) http.Handler {
	s := &server{native: native, service: operations, version: version}
	mux := http.NewServeMux()
	route := func(method, path, operation string, serve func(*call) error) {
		mux.Handle(method+" "+Root+path, s.admitted(operation, serve))
	}
	const get, post, put = http.MethodGet, http.MethodPost, http.MethodPut
	const attempt = "/apps/{app}/appattempts/{attempt}"
	route(get, "", "getCluster", s.info)
	route(get, "/info", "getCluster", s.info)
	route(get, "/metrics", "getCluster", s.metrics)
	route(get, "/scheduler", "listQueues", s.scheduler)
	route(get, "/nodes", "listNodes", s.listNodes)
	route(get, "/nodes/{node}", "getNode", s.getNode)
	route(get, "/appstatistics", "listApps", s.statistics)
	route(get, "/apps", "listApps", s.listApps)
	route(post, "/apps", "submitApp", s.submit)
	route(post, "/apps/new-application", "submitApp", s.newApplication)
	route(get, "/apps/{app}", "getApp", s.getApp)
	route(get, "/apps/{app}/state", "getApp", s.getState)
	route(put, "/apps/{app}/state", "killApp", s.putState)
	route(get, "/apps/{app}/queue", "getApp", s.getQueue)
	route(put, "/apps/{app}/queue", "updateApp", s.putQueue)
	route(get, "/apps/{app}/priority", "getApp", s.getPriority)
	route(put, "/apps/{app}/priority", "updateApp", s.putPriority)
	route(get, "/apps/{app}/appattempts", "getApp", s.listAttempts)
	route(get, attempt, "getApp", s.getAttempt)
	route(get, attempt+"/containers", "getApp", s.listContainers)
	route(get, attempt+"/containers/{container}", "getApp", s.getContainer)
	mux.Handle(get+" "+Probe, s.admitted("getCluster", s.info))
	mux.Handle("/", s.admitted("getCluster", unknownCall))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "/") // YARN takes either form
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (s *server) admitted(operation string, serve func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if problem := s.native.Measure(operation, r, func() error { return s.admit(w, r, operation, serve) }); problem != nil {
			refuse(w, *problem)
		}
	}
}

func (s *server) admit(w http.ResponseWriter, r *http.Request, operation string, serve func(*call) error) error {
	// A browser that has been given a Basic password sends it with any site's form.
	if s.origins.Check(r) != nil {
		return refusal.Forbidden.New("cross_site", "a page on another site cannot change anything here")
	}
	if _, password, isBasic := r.BasicAuth(); isBasic {
		r.Header.Set("Authorization", "Bearer "+password)
	} else if r.Header.Get("Authorization") == "" {
		return refusal.Unauthenticated.New("no_token",
			"the call has no token, and user.name proves nothing: send a token as `Authorization: Bearer TOKEN`, or as the Basic password")
	}
	query, badQuery := url.ParseQuery(r.URL.RawQuery)
	r.URL.RawQuery = "" // it is in YARN's words, which the native API would misread
	return s.native.Admit(operation, r, func(id *auth.Identity) error {
		switch accept := r.Header.Get("Accept"); {
		case badQuery != nil:
			return invalid("the query cannot be read: %v", badQuery)
		case query.Has("doAs") && query.Get("doAs") != id.User:
			return refusal.Forbidden.New("no_proxy_users", "doAs is not supported: use that user's own token")
		case strings.Contains(accept, "/xml") && !strings.Contains(accept, "/json") && !strings.Contains(accept, "*/*"):
			return invalid("XML is not supported: accept application/json")
		}
		app, badApp := ids.ParseApp(r.PathValue("app"))
		if badApp != nil && r.PathValue("app") != "" {
			return badApp
		}
		return serve(&call{Request: r.WithContext(auth.With(r.Context(), id)), reply: w, by: &id.Caller, query: query, app: app})
	})
}

func unknownCall(c *call) error {
	return refusal.NotFound.New("unknown_path",
		"%.20s %.200q is not among the calls of YARN's that Bobbin answers: /docs describes its own API", c.Method, c.URL.Path)
}

func invalid(format string, args ...any) error {
	return refusal.Invalid.New("invalid_request", format, args...)
}

// object is a reply's envelope, or a reply of a few fields.
type object = map[string]any

// send answers with the body, unless the call that it was made from has failed.
func (c *call) send(body any, err error) error {
	if err == nil {
		writeJSON(c.reply, http.StatusOK, body)
	}
	return err
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a caller that has gone needs no answer
}

// link makes a path on this server absolute, as YARN's links are.
func (c *call) link(path string) string {
	if c.TLS != nil {
		return "https://" + c.Host + path
	}
	return "http://" + c.Host + path
}
