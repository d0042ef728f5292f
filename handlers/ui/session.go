package ui

import (
	"net/http"
	"net/url"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	signInPath      = "/ui/sign-in"
	linkLifetime    = 5 * time.Minute
	sessionLifetime = 7 * 24 * time.Hour
)

// NewLink returns a link that gives one browser the rights of a token.
func (s *Site) NewLink(token string) api.SignInLink {
	code, expiresAt := s.links.issue(token)
	return api.SignInLink{Path: signInPath + "?code=" + code, ExpiresAt: expiresAt.UTC()}
}

func (s *Site) signIn(w http.ResponseWriter, r *http.Request) {
	// A browser that only looks ahead must not use the link up.
	if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	token, isGood := s.links.take(r.URL.Query().Get("code"))
	if isGood {
		s.sessions.take(sessionOf(r))
		secret, _ := s.sessions.issue(token)
		http.SetCookie(w, sessionCookie(r, secret, sessionLifetime))
	} else if _, isSignedIn := s.sessions.read(sessionOf(r)); !isSignedIn {
		showSignIn(w, r, "That link has been used, or has expired.")
		return
	}
	http.Redirect(w, r, home, http.StatusSeeOther)
}

func (s *Site) signOut(w http.ResponseWriter, r *http.Request) {
	s.sessions.take(sessionOf(r))
	http.SetCookie(w, sessionCookie(r, "", -time.Second))
	http.Redirect(w, r, home, http.StatusSeeOther)
}

func showSignIn(w http.ResponseWriter, r *http.Request, why string) {
	render(w, r, http.StatusUnauthorized, layout(page{title: "Sign in", body: signInView(why)}, nil))
}

func sessionCookie(r *http.Request, secret string, lifetime time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: cookieName(r), Value: secret, Path: home, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil,
	}
}

// cookieName holds the port, because a browser keeps one set of cookies for all the servers on a host.
func cookieName(r *http.Request) string { return "bobbin-session-" + (&url.URL{Host: r.Host}).Port() }

func sessionOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}
