package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
)

type statusError struct {
	code int
	error
}

// Errorf makes an error that [Fail] answers with the given HTTP status.
func Errorf(code int, format string, args ...any) error {
	return statusError{code, fmt.Errorf(format, args...)}
}

// JSON serves what f returns.
func JSON[T any](f func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v, err := f(r)
		if err != nil {
			Fail(w, err)
			return
		}
		send(w, http.StatusOK, v)
	})
}

// Fail answers with {"error": "..."}.
func Fail(w http.ResponseWriter, err error) {
	known := statusError{code: http.StatusInternalServerError}
	errors.As(err, &known)
	send(w, known.code, map[string]string{"error": err.Error()})
}

func send[T any](w http.ResponseWriter, code int, v T) {
	body, err := json.Marshal(v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // a client that has gone needs no answer
}

type version struct {
	Iskra string `json:"iskra"`
	Go    string `json:"go"`
	Role  string `json:"role"`
}

func currentVersion(role string) version {
	v := version{Iskra: "(devel)", Go: runtime.Version(), Role: role}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == "github.com/iskra-go/iskra" && m.Version != "" {
				v.Iskra = m.Version
			}
		}
	}
	return v
}
