package contract

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// CheckParameters checks a request's path, query and headers. inPath returns a path parameter as it was routed.
func (op *Operation) CheckParameters(r *http.Request, inPath func(name string) string) error {
	query, err := op.query(r.URL)
	if err != nil {
		return err
	}
	for _, parameter := range op.Parameters {
		var given []string
		switch parameter.In {
		case "path":
			given = []string{unescaped(r.URL, inPath(parameter.Name))}
		case "query":
			given = query[parameter.Name]
		default:
			given = r.Header.Values(parameter.Name)
		}
		if err := parameter.check(given); err != nil {
			return err
		}
	}
	return nil
}

// query refuses unknown names, since a misspelt filter would silently match everything.
func (op *Operation) query(address *url.URL) (url.Values, error) {
	if address.RawQuery == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, refusal.Invalid.New("invalid_parameter", "the query cannot be read: %v", err)
	}
	var known []string
	for _, parameter := range op.Parameters {
		if parameter.In == "query" {
			known = append(known, parameter.Name)
		}
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, refusal.Invalid.New("invalid_parameter", "unknown parameter %q: %s", shorten(name), words.Suggest(name, known))
		}
	}
	return query, nil
}

// unescaped undoes the escapes that the router leaves in a path that has unusual ones.
func unescaped(address *url.URL, segment string) string {
	if plain, err := url.PathUnescape(segment); err == nil && address.RawPath != "" {
		return plain
	}
	return segment
}

func (p *Parameter) check(given []string) error {
	if len(given) > 1 {
		return refusal.Invalid.New("invalid_parameter", "%s is given %d times: give it once", p.Name, len(given))
	}
	for _, text := range given {
		if wrong := p.Schema.checkParameter(text); wrong != nil {
			return refusal.Invalid.New("invalid_parameter", "%s", wrong.explain(p.Name))
		}
	}
	return nil
}

// checkParameter reads text as the schema's type. A list's items are separated by commas.
func (s *Schema) checkParameter(text string) *fault {
	switch s.Type {
	case typeString:
		return s.checkText(text)
	case typeInteger:
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			return s.checkNumber(float64(number))
		}
	case typeBoolean:
		if _, err := strconv.ParseBool(text); err == nil {
			return nil
		}
	case typeArray:
		items := strings.Split(text, ",")
		for i, item := range items {
			if wrong := s.Items.checkParameter(item); wrong != nil {
				return wrong.inItem(i)
			}
		}
		return checkSize(len(items), s.MinItems, s.MaxItems, "items")
	}
	return s.wrongType()
}
