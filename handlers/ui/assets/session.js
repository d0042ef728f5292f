// The server knows a browser only at addresses that hold its session's key. The key stays in this origin's storage,
// which other ports cannot read, and out of links and the address bar, so that those are safe to pass on.

const HOME = /^\/ui\/(session\/[^/]+\/)?/;

function withHome(address, home) {
  const url = new URL(address);
  url.pathname = url.pathname.replace(HOME, home);
  return url.href;
}

export const keyed = (address) => withHome(address, localStorage.home ?? "/ui/");

// Reloading and going back pass through the plain address, where the browser forgets how far the page was scrolled.
function keepScroll() {
  addEventListener("scrollend", () => history.replaceState(scrollY, ""));
  if (sessionStorage.scrolled) scrollTo(0, sessionStorage.scrolled);
  delete sessionStorage.scrolled;
}

function arrive() {
  const [home, key] = location.pathname.match(HOME) ?? [];
  const known = localStorage.home;
  if (key) history.replaceState(null, "", withHome(location.href, "/ui/"));
  if (!document.getElementById("sign-in")) {
    keepScroll();
    if (!key || home === known) return;
    if (known) navigator.sendBeacon(`${known}sign-out`); // a new session ends the one before
    localStorage.home = home;
  } else if (home === known) {
    delete localStorage.home;
  } else if (known) {
    document.body.hidden = true;
    if (history.state) sessionStorage.scrolled = history.state;
    location.replace(keyed(location.href));
  }
}

// A link that opens elsewhere gets its key on arriving.
function followLink(event) {
  const link = event.target.closest('a[href^="/ui/"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  location.assign(keyed(link.href));
}

document.addEventListener("click", followLink);
document.addEventListener("submit", ({ target }) => (target.action = keyed(target.action)));
arrive();
