package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// cursorBatch is how many values a cursor takes from the library at a time.
const cursorBatch = 256

// cursor steps through one column of a row group. A failure is a panic with a [damage],
// which spares every level of the assembly an error check for every value.
type cursor struct {
	leaf *node
	// constant marks the value of a column=value directory, which never runs out.
	constant bool

	values []parquet.Value
	next   int

	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
}

type damage struct{ error }

func (c *cursor) open(group parquet.RowGroup) {
	if !c.constant {
		c.pages = group.ColumnChunks()[c.leaf.column].Pages()
		c.values = c.values[:0]
		c.next = 0
	}
}

func (c *cursor) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		c.pages.Close()
		c.pages, c.page, c.reader = nil, nil, nil
	}
}

// more reports whether the column has a further value. It may invalidate the bytes of earlier ones.
func (c *cursor) more() bool { return c.next < len(c.values) || c.refill() }

func (c *cursor) peek() *parquet.Value {
	if !c.more() {
		c.fail(errors.New("it has fewer values than its rows need"))
	}
	return &c.values[c.next]
}

func (c *cursor) take() parquet.Value {
	v := c.peek()
	c.next++
	return *v
}

// continues reports whether the next value is another entry of the list or map with this repetition level.
func (c *cursor) continues(rep int) bool {
	return c.more() && c.values[c.next].RepetitionLevel() >= rep
}

func (c *cursor) refill() bool {
	c.next = 0
	if c.constant {
		return true
	}
	if c.values == nil {
		c.values = make([]parquet.Value, cursorBatch)
	}
	for {
		if c.reader != nil {
			n, err := c.reader.ReadValues(c.values[:cursorBatch])
			if err != nil && !errors.Is(err, io.EOF) {
				c.fail(err)
			}
			c.values = c.values[:n]
			if n > 0 {
				return true
			}
		}
		parquet.Release(c.page)
		c.page = nil
		c.reader = nil
		c.values = c.values[:0]
		page, err := c.pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return false
		}
		if err != nil {
			c.fail(err)
		}
		c.page = page
		c.reader = page.Values()
	}
}

func (c *cursor) fail(err error) { panic(damage{fmt.Errorf("column %q: %w", c.leaf.path, err)}) }
