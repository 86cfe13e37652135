package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const (
	minToken = 16
	// Trusted types make the browser refuse innerHTML and its like, so a user's text cannot become markup even by our mistake.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

func withPolicy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

type guard struct{ token, cookie string }

// protect admits requests that have the token, in a cookie or as a bearer's. Since a browser
// adds the cookie whoever wrote the request, it also refuses changes that another origin asks for.
func (g guard) protect(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inAddress := r.Method == http.MethodGet && g.matches(r.URL.Query().Get("token"))
		bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		cookie, err := r.Cookie(g.cookie)
		switch {
		case inAddress && r.URL.Path == "/":
			http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			// This takes the token out of the address bar. It is relative so as to work behind a proxy.
			w.Header().Set("Location", "./")
			w.WriteHeader(http.StatusSeeOther)
		case inAddress, g.matches(bearer), err == nil && g.matches(cookie.Value):
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="iskra"`)
			http.Error(w, "This needs a token. Open the whole address that iskra printed when it started, "+
				"or send the token in the header \"Authorization: Bearer TOKEN\".", http.StatusUnauthorized)
		}
	})
}

func (g guard) matches(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}

// loadToken reads the token in a file, making it first if need be. With no file it makes one up.
func loadToken(path string) (string, error) {
	if path == "" {
		return rand.Text(), nil
	}
	b, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createToken(path); err == nil {
			b, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the token file: %w", err)
	}
	token := strings.TrimSpace(string(b))
	const safe = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	if len(token) < minToken || strings.Trim(token, safe) != "" {
		return "", fmt.Errorf("the token file %s must hold %d or more letters, digits, - and _; remove it to have one made", path, minToken)
	}
	return token, nil
}

// createToken links a whole file into place, so that servers which start together agree on one token.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = fmt.Fprintln(f, rand.Text())
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
