// Package bobbin holds the OpenAPI contract from which the server and the SDKs are generated.
package bobbin

import _ "embed"

// Contract is the text of openapi.yaml.
//
//go:embed openapi.yaml
var Contract []byte
