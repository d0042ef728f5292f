package contract

import (
	"bytes"
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// Decode checks a JSON body against the operation's schema, and in the same pass stores it in into, a pointer to the
// schema's generated type. Nothing stored refers to the body. An empty body stands for an empty object.
func (op *Operation) Decode(body []byte, into any) error {
	if body = bytes.TrimPrefix(body, byteOrderMark); isBlank(body) {
		body = []byte("{}")
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	wrong := d.whole(body, op.body, reflect.ValueOf(into).Elem())
	if wrong == nil {
		return nil
	}
	if _, err := WellFormed(body); err != nil {
		return err
	}
	return refusal.Invalid.New("invalid_request", "%s", wrong.explain(""))
}

// A decoder stops at the first fault. It leaves those of syntax to [WellFormed] to describe.
type decoder struct {
	tokens jsontext.Decoder
	input  bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func notJSON() *fault { return faultf("is not JSON") }

func (d *decoder) whole(body []byte, s *Schema, into reflect.Value) *fault {
	d.input = *bytes.NewBuffer(body)
	d.tokens.Reset(&d.input, lenient...)
	wrong := d.value(s, into)
	if wrong == nil && (len(afterValue(&d.tokens, body)) > 0 || !utf8.Valid(body)) {
		return notJSON()
	}
	return wrong
}

func (d *decoder) value(s *Schema, into reflect.Value) *fault {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	token, err := d.tokens.ReadToken()
	switch kind := token.Kind(); {
	case err != nil:
		return notJSON()
	case kind == jsontext.KindString && s.Type == typeString:
		return storeText(s, token.String(), into)
	case kind == jsontext.KindNumber && (s.Type == typeInteger || s.Type == typeNumber):
		return storeNumber(s, token, into)
	case (kind == jsontext.KindTrue || kind == jsontext.KindFalse) && s.Type == typeBoolean:
		into.SetBool(token.Bool())
		return nil
	case kind == jsontext.KindBeginArray && s.Type == typeArray:
		return d.items(s, into)
	case kind == jsontext.KindBeginObject && s.Type == typeObject && into.Kind() == reflect.Map:
		return d.entries(s, into)
	case kind == jsontext.KindBeginObject && s.Type == typeObject:
		return d.fields(s, into)
	case kind == jsontext.KindNull:
		return faultf("cannot be null: give it a value or leave it out")
	default:
		return s.wrongType()
	}
}

func storeText(s *Schema, text string, into reflect.Value) *fault {
	if wrong := s.checkText(text); wrong != nil {
		return wrong
	}
	if into.Kind() == reflect.String {
		into.SetString(text)
	} else if into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)) != nil {
		return faultf("must have the format %s", s.Format)
	}
	return nil
}

func storeNumber(s *Schema, token jsontext.Token, into reflect.Value) *fault {
	number, err := token.Float()
	if err != nil {
		return notJSON()
	}
	if into.CanInt() {
		into.SetInt(int64(number))
	} else {
		into.SetFloat(number)
	}
	return s.checkNumber(number)
}

// hasMore reports whether a list or an object goes on, and otherwise passes its end.
func (d *decoder) hasMore() bool {
	if kind := d.tokens.PeekKind(); kind != jsontext.KindEndArray && kind != jsontext.KindEndObject {
		return true
	}
	_, err := d.tokens.ReadToken()
	return err != nil // for the next read to meet
}

func (d *decoder) skip() *fault {
	if d.tokens.SkipValue() != nil {
		return notJSON()
	}
	return nil
}

// items only counts those past the limit, so they take no memory.
func (d *decoder) items(s *Schema, into reflect.Value) *fault {
	into.Set(reflect.MakeSlice(into.Type(), 0, 0))
	count := 0
	for ; d.hasMore(); count++ {
		var wrong *fault
		if exceeds(count+1, s.MaxItems) {
			wrong = d.skip()
		} else {
			into.Grow(1)
			into.SetLen(count + 1)
			wrong = d.value(s.Items, into.Index(count))
		}
		if wrong != nil {
			return wrong.inItem(count)
		}
	}
	return checkSize(count, s.MinItems, s.MaxItems, "items")
}

// members calls read at the value of each member of an object. The name is good until that is read.
func (d *decoder) members(s *Schema, read func(name []byte) *fault) *fault {
	count := 0
	for ; d.hasMore(); count++ {
		quoted, err := d.tokens.ReadValue()
		if err != nil {
			return notJSON()
		}
		name := quoted[1 : len(quoted)-1]
		if bytes.IndexByte(name, '\\') >= 0 {
			name, _ = jsontext.AppendUnquote(nil, quoted) // at worst it has replaced half of a surrogate pair
		}
		var wrong *fault
		if exceeds(count+1, s.MaxProperties) {
			wrong = d.skip()
		} else {
			wrong = read(name)
		}
		if wrong != nil {
			return wrong
		}
	}
	return checkSize(count, s.MinProperties, s.MaxProperties, "fields")
}

func (d *decoder) entries(s *Schema, into reflect.Value) *fault {
	into.Set(reflect.MakeMap(into.Type()))
	return d.members(s, func(name []byte) *fault {
		key, entry := string(name), reflect.New(into.Type().Elem()).Elem()
		if wrong := d.value(s.Others.Schema, entry); wrong != nil {
			return wrong.inField(key)
		}
		into.SetMapIndex(reflect.ValueOf(key), entry)
		return nil
	})
}

func (d *decoder) fields(s *Schema, into reflect.Value) *fault {
	into.SetZero() // of a repeated name, only the last counts
	fields, given := fieldsOf(s, into.Type()), uint64(0)
	wrong := d.members(s, func(name []byte) *fault {
		f, known := fields[string(name)]
		switch {
		case !known && s.Others.areRefused:
			return faultf("has the unknown field %q: %s", shorten(string(name)), words.Suggest(string(name), slices.Sorted(maps.Keys(fields))))
		case !known:
			return d.skip()
		}
		given |= f.required
		if wrong := d.value(f.schema, into.Field(f.index)); wrong != nil {
			return wrong.inField(f.name)
		}
		return nil
	})
	for i, name := range s.Required {
		if wrong == nil && given&(1<<i) == 0 {
			wrong = faultf("is required").inField(name)
		}
	}
	return wrong
}

// A field joins a property of a schema to its place in the generated struct.
type field struct {
	name     string
	schema   *Schema
	index    int
	required uint64 // its bit, by its place in the schema's list, or zero
}

func fieldsOf(s *Schema, generated reflect.Type) map[string]field {
	s.joining.Do(func() {
		s.fields = map[string]field{}
		for member := range generated.Fields() {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			f := field{name: name, schema: s.Properties.Get(name), index: member.Index[0]}
			if at := slices.Index(s.Required, name); at >= 0 {
				f.required = 1 << at
			}
			s.fields[name] = f
		}
	})
	return s.fields
}
