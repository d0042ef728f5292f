package record

// Caller is the person behind a call.
type Caller struct {
	User   string
	Groups []string
	Admin  bool
}

// ActsFor reports whether the caller has a user's rights to what that user owns.
func (c Caller) ActsFor(user string) bool { return c.Admin || c.User == user }

// Sees reports whether the caller may see an application's command, environment, diagnostics and logs.
func (c Caller) Sees(app *App) bool { return c.ActsFor(app.User) }

// Credentials is what the server needs to sign and check tokens.
type Credentials struct {
	Keys []Key `msg:"1,omitempty"` // the last one signs
	// Tokens holds the admin, user and join tokens that are good, by id. Revoking one removes it.
	Tokens map[string]Token `msg:"2,omitempty"`
	// CA is the server's own certificate authority, in PEM. Kept here, it is in every backup.
	CA []byte `msg:"3,omitempty"`
	// Sessions holds the browsers that are signed in, by the hashes of their secrets.
	Sessions map[string]Session `msg:"4,omitempty"`
}

// Session gives a browser the rights of a token.
type Session struct {
	TokenID   string `msg:"1"`
	ExpiresAt Time   `msg:"2"`
}

// Key signs tokens.
type Key struct {
	ID        string `msg:"1"`
	Secret    []byte `msg:"2"`
	CreatedAt Time   `msg:"3,omitempty"`
	RetiresAt Time   `msg:"4,omitempty"` // what it signed is refused from then on
}

// HasRetired reports whether what the key signed is refused.
func (k Key) HasRetired(now Time) bool { return k.RetiresAt != 0 && k.RetiresAt <= now }

// Token describes an issued token. The token itself is not kept.
type Token struct {
	ID        string   `msg:"1"`
	Role      string   `msg:"2"`
	User      string   `msg:"3,omitempty"`
	Groups    []string `msg:"4,omitempty"`
	CreatedAt Time     `msg:"5,omitempty"`
	ExpiresAt Time     `msg:"6,omitempty"`
	// ReplacesNode, if set, is the one name that a join token is good for. It may take it from a node that is gone.
	ReplacesNode string `msg:"7,omitempty"`
}

// HasExpired reports whether the token's time is over.
func (t Token) HasExpired(now Time) bool { return t.ExpiresAt != 0 && t.ExpiresAt <= now }

// AuditEntry records a change that a person made.
type AuditEntry struct {
	Seq    int64  `msg:"1"`
	At     Time   `msg:"2"`
	User   string `msg:"3,omitempty"`
	Action string `msg:"4,omitempty"`
	Target string `msg:"5,omitempty"`
	Detail string `msg:"6,omitempty"`
}
