//go:build !linux && !darwin

package commit

import "errors"

func exchange(string, string) error { return errors.ErrUnsupported }
