package where

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"
)

func showList(list reflect.Value) string {
	const most = 5
	var shown []string
	for i := range min(list.Len(), most) {
		shown = append(shown, show(list.Index(i).Interface()))
	}
	if list.Len() > most {
		shown = append(shown, fmt.Sprintf("and %d more", list.Len()-most))
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

// show spells a value as it is compared, so without the String method of a named type.
func show(x any) string {
	v, kind := valueOf(x)
	switch {
	case v.IsNull():
		return "nil"
	case kind == NoKind:
		return fmt.Sprintf("%T{...}", x)
	case kind == BoolKind:
		return fmt.Sprint(v.high == 1)
	case kind == TextKind:
		return fmt.Sprintf("%.100q", v.text)
	case kind == TimeKind:
		t := time.Unix(int64(v.high), int64(v.low)).UTC()
		return strings.TrimSuffix(t.Format(time.RFC3339Nano), "T00:00:00Z")
	case kind == DurationKind:
		return time.Duration(v.exact().Num().Int64()).String()
	case kind == Float32Kind:
		return fmt.Sprint(float32(v.float()))
	case kind == Float64Kind:
		return fmt.Sprint(v.float())
	}
	return showRat(v.exact())
}

func showRat(r *big.Rat) string {
	if places, exact := r.FloatPrec(); exact {
		return r.FloatString(places)
	}
	return r.String()
}
