package contract

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/oapi-codegen/runtime"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Decode checks a JSON body against the operation's schema and stores it in into.
// An empty body stands for an empty object.
func (op *Operation) Decode(body []byte, into any) error {
	value, err := parse(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err != nil {
		return err
	}
	if err := op.body.VisitJSON(value); err != nil {
		return refusal.Invalid.New("invalid_request", "%s", explain("", err))
	}
	return runtime.BindJSONValue(withIntegers(value), into)
}

// withIntegers turns whole numbers into integers. The binder refuses a float64 of a million or more for one.
func withIntegers(value any) any {
	switch value := value.(type) {
	case float64:
		if whole := int64(value); float64(whole) == value {
			return whole
		}
	case []any:
		for i, item := range value {
			value[i] = withIntegers(item)
		}
	case map[string]any:
		for name, member := range value {
			if _, isText := member.(string); !isText {
				value[name] = withIntegers(member)
			}
		}
	}
	return value
}

func parse(body []byte) (value any, err error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return map[string]any{}, nil
	}
	// The decoder would quietly replace such bytes, and so change a command or a path.
	if !utf8.Valid(body) {
		return nil, malformed("it is not UTF-8")
	}
	err = json.Unmarshal(body, &value)
	// The decoder's own messages quote the text, which may be secret.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := body[:max(syntax.Offset-1, 0)]
		line, column := 1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n')
		return nil, malformed("it goes wrong or breaks off at line %d, column %d", line, column)
	}
	if err != nil {
		return nil, malformed("it holds a number that is too large")
	}
	return value, nil
}

func malformed(format string, args ...any) error {
	return refusal.Invalid.New("malformed_json", "the body is not valid JSON: "+format, args...)
}
