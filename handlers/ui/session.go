package ui

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	signInPath      = "/ui/sign-in"
	sessionRoot     = "/ui/session/"
	cookieName      = "bobbin-session"
	linkLifetime    = 5 * time.Minute
	sessionLifetime = 7 * 24 * time.Hour
)

// A session's secret has two halves, because a browser sends a host's cookies to all its ports, whoever listens there.
// The cookie is sent only to paths that hold the key, and the key is kept where only this port can read it.
// Pages link to plain addresses, and assets/session.js adds the key.
type session struct{ key, cookie string }

func sessionOf(r *http.Request) session {
	s := session{key: r.PathValue("key")}
	if cookie, err := r.Cookie(cookieName); err == nil {
		s.cookie = cookie.Value
	}
	return s
}

func (s session) secret() string { return s.key + s.cookie }
func (s session) home() string   { return sessionRoot + url.PathEscape(s.key) + "/" }

func (s session) keyed(path string) string { return s.home() + strings.TrimPrefix(path, home) }
func (s session) plain(path string) string { return home + strings.TrimPrefix(path, s.home()) }

func (s session) setCookie(w http.ResponseWriter, r *http.Request, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: s.cookie, Path: s.home(), MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil,
	})
}

// NewLink returns a link that gives one browser the rights of a token.
func (s *Site) NewLink(token string) api.SignInLink {
	code := rand.Text()
	return api.SignInLink{Path: signInPath + "?code=" + code, ExpiresAt: s.links.issue(code, token).UTC()}
}

func (s *Site) signIn(w http.ResponseWriter, r *http.Request) {
	// A browser that only looks ahead must not use the link up.
	if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	current := sessionOf(r)
	if token, isGood := s.links.take(r.URL.Query().Get("code")); isGood {
		current = session{key: rand.Text(), cookie: rand.Text()}
		s.sessions.issue(current.secret(), token)
		current.setCookie(w, r, sessionLifetime)
	} else if _, isSignedIn := s.sessions.read(current.secret()); !isSignedIn {
		showSignIn(w, r, "That link has been used, or has expired.")
		return
	}
	http.Redirect(w, r, current.home(), http.StatusSeeOther)
}

func (s *Site) signOut(w http.ResponseWriter, r *http.Request) {
	ended := sessionOf(r)
	s.sessions.take(ended.secret())
	ended.setCookie(w, r, -time.Second)
	http.Redirect(w, r, ended.home(), http.StatusSeeOther)
}

func showSignIn(w http.ResponseWriter, r *http.Request, why string) {
	render(w, r, http.StatusUnauthorized, layout(page{title: "Sign in", body: signInView(why)}, nil))
}
