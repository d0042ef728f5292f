package batch

import (
	"fmt"
	"math/big"
	"strings"
)

// maxKeyDigits is room for a 256-bit hash.
const maxKeyDigits = 80

// KeyRange is the whole numbers from a start up to, but not including, an end. It is written A:B.
type KeyRange struct{ start, end *big.Int }

// UnmarshalText reads A:B.
func (r *KeyRange) UnmarshalText(text []byte) error {
	a, b, _ := strings.Cut(string(text), ":")
	start, end := parseKey(a), parseKey(b)
	switch {
	case start == nil || end == nil:
		return fmt.Errorf("%.200q is not a range: write two whole numbers of at most %d digits, such as 0:1000", text, maxKeyDigits)
	case start.Cmp(end) >= 0:
		return fmt.Errorf("the range %s is empty: A:B runs from A up to, but not including, B", text)
	}
	r.start, r.end = start, end
	return nil
}

func parseKey(text string) *big.Int {
	if text = strings.TrimSpace(text); len(text) > maxKeyDigits {
		return nil
	}
	key, _ := new(big.Int).SetString(text, 10)
	return key
}

// MarshalText writes A:B.
func (r KeyRange) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s:%s", r.start, r.end), nil
}

func (r KeyRange) keys() *big.Int { return new(big.Int).Sub(r.end, r.start) }

// Slice returns the bounds of one of count slices, which cover the range exactly
// and differ in length by at most one.
func (r KeyRange) Slice(index, count int) (start, end string) {
	bound := func(i int) string {
		n := r.keys()
		n.Mul(n, big.NewInt(int64(i))).Quo(n, big.NewInt(int64(count)))
		return n.Add(n, r.start).String()
	}
	return bound(index), bound(index + 1)
}
