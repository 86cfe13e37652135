package tpch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
)

// A Row is one row of an answer. A nil field is SQL's null.
type Row []any

// String puts bars between the fields.
func (r Row) String() string {
	fields := make([]string, len(r))
	for i, field := range r {
		switch field := field.(type) {
		case nil:
		case float64:
			fields[i] = strconv.FormatFloat(field, 'f', -1, 64)
		case time.Time:
			fields[i] = field.Format(time.DateOnly)
		default:
			fields[i] = fmt.Sprint(field)
		}
	}
	return strings.Join(fields, "|")
}

// sorted answers with all the records, which are few, in order.
func sorted[T any](ctx context.Context, r iskra.RDD[T], order func(a, b T) int, row func(T) Row) ([]Row, error) {
	records, err := r.Collect(ctx)
	slices.SortFunc(records, order)
	return rows(records, row), err
}

// first answers with the n records that come first in an order.
func first[T any](ctx context.Context, n int, r iskra.RDD[T], order func(a, b T) int, row func(T) Row) ([]Row, error) {
	records, err := r.Top(ctx, n, func(a, b T) int { return order(b, a) })
	return rows(records, row), err
}

// single answers with the result of a Reduce. As in SQL, that of no records is null.
func single(value float64, err error) ([]Row, error) {
	if errors.Is(err, iskra.ErrEmpty) {
		return []Row{{nil}}, nil
	}
	return []Row{{value}}, err
}

func rows[T any](records []T, row func(T) Row) []Row {
	answer := make([]Row, len(records))
	for i, record := range records {
		answer[i] = row(record)
	}
	return answer
}

func byKey[K cmp.Ordered, V any](a, b iskra.Pair[K, V]) int { return cmp.Compare(a.Key, b.Key) }

func byFallingValue[K, V cmp.Ordered](a, b iskra.Pair[K, V]) int {
	return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
}

func keyAndValue[K, V any](p iskra.Pair[K, V]) Row { return Row{p.Key, p.Value} }
