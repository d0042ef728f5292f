// Package api holds the wire types and the plain HTTP client, generated from openapi.yaml.
package api

//go:generate go tool oapi-codegen -config codegen.yaml ../../openapi.yaml
