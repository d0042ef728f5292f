package client

import "os"

// WriteSecret replaces a file. On Windows, its directory decides who can read it.
func WriteSecret(path string, content []byte) error { return os.WriteFile(path, content, 0o600) }
