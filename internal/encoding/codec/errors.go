package codec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// TypeError says why a type cannot be a record, a key or a sort key. Trying again cannot help.
type TypeError struct {
	Type  reflect.Type
	Path  string // from Type to the part at fault, such as "Owner.Tags[].done"; empty for Type itself
	Cause string // what that part is, such as "a channel"
	Fix   string
	use   string // what could not be done, with a verb for the type
}

const (
	asRecord  = "cannot encode %v"
	asKey     = "cannot use %v as a key"
	asSortKey = "cannot sort by %v"
)

func (e *TypeError) Error() string {
	part := "it"
	if strings.HasPrefix(e.Path, "[") {
		part = "element " + e.Path
	} else if e.Path != "" {
		part = "field " + e.Path
	}
	return fmt.Sprintf(e.use, e.Type) + ": " + part + " is " + e.Cause + "; " + e.Fix
}

func refuse(path, cause, fix string) *TypeError {
	return &TypeError{Path: strings.TrimPrefix(path, "."), Cause: cause, Fix: fix}
}

// of says which type, put to which use, the error is about.
func (e *TypeError) of(t reflect.Type, use string) *TypeError {
	e.Type, e.use = t, use
	return e
}

// behind moves the error of a type to an interface that holds a value of it.
func (e *TypeError) behind(f *face) *TypeError {
	path := fmt.Sprintf("%s.(%v)", f.path, e.Type)
	if e.Path != "" && e.Path[0] != '[' {
		path += "."
	}
	return refuse(path+e.Path, e.Cause, e.Fix).of(f.owner, e.use)
}

// ErrDamaged is wrapped by the errors for bytes that this package did not write.
var ErrDamaged = errors.New("damaged record")

var (
	errTruncated = fmt.Errorf("%w: it runs past the end of its data", ErrDamaged)
	errMalformed = fmt.Errorf("%w: it does not fit its type", ErrDamaged)
)
