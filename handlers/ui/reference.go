package ui

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

var readContract = sync.OnceValues(contract.Read)

func showReference(w http.ResponseWriter, r *http.Request) {
	document, err := readContract()
	if err != nil {
		http.Error(w, "cannot "+err.Error(), http.StatusInternalServerError)
		return
	}
	render(w, r, http.StatusOK, layout(page{title: "API reference", section: "/docs", body: referenceView(document)}, nil))
}

// tagged returns the operations with a tag.
func tagged(d *contract.Document, tag string) (list []*contract.Operation) {
	for _, item := range d.Paths {
		for _, method := range []string{"post", "put", "get", "head", "patch", "delete"} {
			if op := item.Value.Methods[method]; op != nil && slices.Contains(op.Tags, tag) {
				list = append(list, op)
			}
		}
	}
	return list
}

// curlFor is a command that calls the operation, with its body's example if there is one.
func curlFor(d *contract.Document, op *contract.Operation) string {
	command := "curl -X " + op.Method
	if op.Method == http.MethodHead {
		command = "curl --head"
	}
	command += ` "$BOBBIN_URL` + op.Path + `"`
	if slices.Contains(op.Roles, "admin") {
		command += ` -H "Authorization: Bearer $BOBBIN_TOKEN"`
	} else if len(op.Roles) > 0 {
		command += ` -H "Authorization: Bearer $` + strings.ToUpper(op.Roles[0]) + `_TOKEN"`
	}
	if op.Request.Content == nil {
		return command
	}
	body := "--data-binary @FILE"
	if s := d.Components.Schemas.Get(targetOf(op.Request.Content[0].Value.Schema)); s != nil && s.Example != nil {
		quoted, _ := syntax.Quote(exampleOf(s), syntax.LangBash) // JSON holds no NUL
		body = "-d " + quoted
	}
	return command + " \\\n  " + body
}
