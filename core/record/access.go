package record

// Caller is the person behind a call.
type Caller struct {
	User   string
	Groups []string
	Admin  bool
}

// Sees reports whether the caller may see an application's command, environment, diagnostics and logs.
func (c Caller) Sees(app *App) bool { return c.Admin || c.User == app.User }

// Credentials is what the server needs to sign and check tokens.
type Credentials struct {
	Keys []Key `cbor:"1,keyasint,omitempty"` // the last one signs
	// Tokens holds the admin, user and join tokens that are good, by id. Revoking one removes it.
	Tokens map[string]Token `cbor:"2,keyasint,omitempty"`
	// CA is the server's own certificate authority, in PEM. Kept here, it is in every backup.
	CA []byte `cbor:"3,keyasint,omitempty"`
}

// Key signs tokens.
type Key struct {
	ID        string `cbor:"1,keyasint"`
	Secret    []byte `cbor:"2,keyasint"`
	CreatedAt Time   `cbor:"3,keyasint,omitzero"`
	RetiresAt Time   `cbor:"4,keyasint,omitzero"` // what it signed is refused from then on
}

// Token describes an issued token. The token itself is not kept.
type Token struct {
	ID        string   `cbor:"1,keyasint"`
	Role      string   `cbor:"2,keyasint"`
	User      string   `cbor:"3,keyasint,omitzero"`
	Groups    []string `cbor:"4,keyasint,omitempty"`
	CreatedAt Time     `cbor:"5,keyasint,omitzero"`
	ExpiresAt Time     `cbor:"6,keyasint,omitzero"`
}

// AuditEntry records a change that a person made.
type AuditEntry struct {
	Seq    int64  `cbor:"1,keyasint"`
	At     Time   `cbor:"2,keyasint"`
	User   string `cbor:"3,keyasint,omitzero"`
	Action string `cbor:"4,keyasint,omitzero"`
	Target string `cbor:"5,keyasint,omitzero"`
	Detail string `cbor:"6,keyasint,omitzero"`
}
