package json

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/iskra-go/iskra/internal/files/format"
)

type reader[T any] struct{}

// NewReader knows no options.
func NewReader[T any](*format.Options) (format.Reader[T], error) {
	return reader[T]{}, checkRecord(reflect.TypeFor[T]())
}

func (reader[T]) Split(ctx context.Context, f format.File, cuts []int64) ([]format.Piece, error) {
	return format.SplitLines(ctx, f, cuts, "")
}

func (reader[T]) Read(t *format.Task, p format.Piece, yield func(T) bool) (err error) {
	dirs, err := dirsOf(reflect.TypeFor[T](), p.File.Columns)
	if err != nil {
		return err
	}
	parser := newParser[T]()
	lines := t.Lines(p, "")
	readErr := lines.Each(func(line string) bool {
		if skipSpace(line, 0) == len(line) {
			return true
		}
		if cause := parser.parse(line); cause != nil {
			err = t.Bad(p.File, lines.Offset(), line, cause)
			return err == nil
		}
		for i := range dirs {
			if err = dirs[i].set(object(&parser.record), line); err != nil {
				return false
			}
		}
		t.Metrics.InputRecords++
		return yield(parser.record)
	})
	return errors.Join(err, readErr)
}

type parser[T any] struct {
	decoder
	node   *node
	record T
}

func newParser[T any]() *parser[T] { return &parser[T]{node: nodeOf(reflect.TypeFor[T]())} }

// parse overwrites the record.
func (p *parser[T]) parse(line string) error {
	if !utf8.ValidString(line) {
		return errors.New("it is not valid UTF-8, which JSON must be; convert the file, with iconv say")
	}
	var zero T
	if p.record = zero; p.decode(p.node, unsafe.Pointer(&p.record), line) {
		return nil
	}
	p.record = zero
	if err := json.Unmarshal([]byte(line), &p.record); err != nil {
		return p.explain(line, err)
	}
	return nil
}

// explain adds to encoding/json's error the place in the line and, for common mistakes, the fix.
func (p *parser[T]) explain(line string, err error) error {
	var advice string
	switch text := strings.TrimSpace(line); {
	case text == "[", strings.HasPrefix(text, "[{") && objectType(p.node.typ) != nil:
		advice = "; this looks like one JSON array, not a value on each line: convert it with jq -c '.[]'"
	case text == "{":
		advice = "; each value must be on one line: convert the file with jq -c ."
	case strings.HasSuffix(text, "},"):
		advice = "; no comma may follow a line's value"
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		column := utf8.RuneCountInString(line[:min(max(syntax.Offset, 0), int64(len(line)))])
		return fmt.Errorf("column %d: %w%s", column, err, advice)
	} else if len(p.path) > 0 {
		slices.Reverse(p.path)
		return fmt.Errorf("field %s: %w%s", strings.Join(p.path, "."), err, advice)
	}
	return fmt.Errorf("%w%s", err, advice)
}
