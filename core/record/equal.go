package record

import "reflect"

// Equal reports whether both launches say the same. Either may be nil. Features only follow from the rest.
func (l *Launch) Equal(m *Launch) bool {
	if l == nil || m == nil {
		return l == m
	}
	other := *m
	other.Features = l.Features
	return alike(reflect.ValueOf(l), reflect.ValueOf(&other))
}

// Equal reports whether both placements say the same.
func (p Placement) Equal(q Placement) bool { return alike(reflect.ValueOf(p), reflect.ValueOf(q)) }

// alike is [reflect.DeepEqual] for plain values, except that it takes a nil list or map for an empty one, as storing a record does.
func alike(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Pointer:
		return a.IsNil() == b.IsNil() && alike(a.Elem(), b.Elem())
	case reflect.Map:
		return a.Len()+b.Len() == 0 || reflect.DeepEqual(a.Interface(), b.Interface())
	case reflect.Slice:
		return a.Len() == b.Len() && partsAlike(a, b, a.Len(), reflect.Value.Index)
	case reflect.Struct:
		return partsAlike(a, b, a.NumField(), reflect.Value.Field)
	}
	return a.Equal(b)
}

func partsAlike(a, b reflect.Value, count int, part func(reflect.Value, int) reflect.Value) bool {
	for i := range count {
		if !alike(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
