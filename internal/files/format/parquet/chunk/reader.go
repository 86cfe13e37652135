package chunk

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	thrift "github.com/parquet-go/parquet-go/format"
)

var (
	errTooFew  = errors.New("it has fewer values than its rows need")
	errTooMany = errors.New("it has more values than its rows need")
)

// Reader reads the chunks of one column, one after another, with the same buffers.
// After an error it is of no use until the next [Reader.Open].
//
// Skipping is lazy. Skipped rows are owed until a later row is wanted, so that a page
// with no wanted row is neither read nor decompressed.
type Reader struct {
	Column
	// LeastRead is the fewest bytes to ask of a source at once.
	LeastRead int
	// SkippedPages counts those of the chunk that were passed over.
	SkippedPages int64

	pages      pages
	unread     int64 // entries of the chunk, after the current page
	dictionary *Values
	owed       int

	// The current page has left entries. Its decoders are ready once it is loaded.
	left     int
	bounds   Bounds
	loaded   bool
	rep, def hybrid
	form     form
	plain    plain
	runs     hybrid
	// nextReps are the repetition levels of the page's next entries, decoded to find the end of a row.
	nextReps, repBuffer []uint8

	dictionaryBytes, pageBytes int

	batch Batch
	// allPresent is how many of the first levels in the memory of batch.Def are MaxDef.
	allPresent int
	scratch    []uint32
}

// Open starts on a chunk.
func (r *Reader) Open(source Source, meta *thrift.ColumnMetaData) {
	r.pages.open(source, meta, r.LeastRead)
	r.unread = meta.NumValues
	r.dictionary = nil
	r.owed, r.left = 0, 0
	r.nextReps = nil
	r.SkippedPages = 0
}

// Held is about how many bytes of memory the reader holds.
func (r *Reader) Held() int64 {
	return int64(cap(r.pages.window) + cap(r.pages.inflated) + r.dictionaryBytes + r.pageBytes)
}

// Skip passes over rows.
func (r *Reader) Skip(rows int) { r.owed += rows }

// Read gives the next rows. The batch is valid until the next call; its strings are for good.
func (r *Reader) Read(rows int) (_ *Batch, err error) {
	defer catch(&err)
	if err := r.settle(); err != nil {
		return nil, err
	}
	return &r.batch, r.read(rows)
}

// Finish checks that the chunk has ended with the rows that were read or skipped.
func (r *Reader) Finish() (err error) {
	defer catch(&err)
	if err := r.settle(); err != nil {
		return err
	}
	switch err := r.turn(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return errTooMany
}

// catch turns a panic into an error. The library's codecs and decoders panic on some damage.
func catch(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v", p)
	}
}

// turn moves to a page that has entries left, without loading it. It returns io.EOF if there is none.
func (r *Reader) turn() error {
	for r.left == 0 {
		if err := r.pages.advance(); err != nil {
			return err
		}
		n, err := r.pages.entries()
		switch {
		case err != nil:
			return err
		case r.pages.header.Type == thrift.DictionaryPage:
			if err := r.loadDictionary(n); err != nil {
				return err
			}
		case int64(n) > r.unread:
			return errTooMany
		default:
			r.unread -= int64(n)
			r.left = n
			r.bounds = r.Bounds(r.pages.statistics(), int64(n))
			r.loaded = false
		}
	}
	return nil
}

// ready is turn for a caller that will decode.
func (r *Reader) ready() error {
	if err := r.turn(); err != nil || r.loaded {
		return err
	}
	return r.load()
}

// needed makes an error of the chunk's end.
func needed(err error) error {
	if errors.Is(err, io.EOF) {
		return errTooFew
	}
	return err
}

// passPages drops the pages whose remaining rows are all owed. Only without lists does a header tell its page's rows.
func (r *Reader) passPages() error {
	for r.owed > 0 && r.MaxRep == 0 {
		if err := r.turn(); err != nil || r.owed < r.left {
			return needed(err)
		}
		if !r.loaded {
			r.SkippedPages++
		}
		r.owed -= r.left
		r.left = 0
	}
	return nil
}

// settle passes over all the rows that are owed.
func (r *Reader) settle() error {
	err := r.passPages()
	for err == nil && r.owed > 0 {
		rows := min(r.owed, block)
		if r.MaxRep > 0 && !r.HasWords() { // a batch holds all the pages that its strings are in
			rows = min(rows, 16)
		}
		r.owed -= rows
		err = r.read(rows)
	}
	return err
}

func (r *Reader) read(rows int) error {
	r.batch.reset()
	if r.MaxRep > 0 {
		return r.readLists(rows)
	}
	for r.batch.Entries < rows {
		if err := r.ready(); err != nil {
			return needed(err)
		}
		if err := r.decode(min(rows-r.batch.Entries, r.left)); err != nil {
			return err
		}
	}
	return nil
}

// readLists reads up to the entry that would start one row too many. A row may go on in the next page.
func (r *Reader) readLists(rows int) error {
	for {
		err := r.peekReps()
		switch {
		case errors.Is(err, io.EOF) && rows == 0:
			return nil
		case err != nil:
			return needed(err)
		case r.batch.Entries == 0 && r.nextReps[0] != 0:
			return errors.New("it starts in the middle of a row")
		}
		n, started := upToRow(r.nextReps, rows)
		rows -= started
		r.batch.Rep = append(r.batch.Rep, r.nextReps[:n]...)
		r.nextReps = r.nextReps[n:]
		if err := r.decode(n); err != nil || len(r.nextReps) > 0 {
			return err
		}
	}
}

func (r *Reader) peekReps() error {
	if len(r.nextReps) > 0 {
		return nil
	}
	if err := r.ready(); err != nil {
		return err
	}
	r.repBuffer, r.nextReps = extend(r.repBuffer[:0], min(r.left, block))
	return r.rep.readLevels(r.nextReps)
}

// upToRow gives the longest prefix of reps in which at most rows rows start, and how many do.
func upToRow(reps []uint8, rows int) (n, started int) {
	if all := count(reps, 0); all <= rows {
		return len(reps), all
	}
	for range rows + 1 {
		n += bytes.IndexByte(reps[n:], 0) + 1
	}
	return n - 1, rows
}

// decode adds the definition levels and the values of the page's next n entries to the batch.
func (r *Reader) decode(n int) error {
	b := &r.batch
	b.Entries += n
	r.left -= n
	if r.MaxDef > 0 {
		var err error
		if n, err = r.decodeDefs(n); err != nil {
			return err
		}
	}
	if n == 0 {
		return nil
	}
	if r.form == asIndexes && b.Values.Len() == 0 {
		var added []uint32
		b.Dictionary = r.dictionary
		b.Indexes, added = extend(b.Indexes, n)
		return r.runs.readIndexes(added)
	}
	b.Resolve()
	if r.form == asPlain {
		return r.plain.read(&b.Values, n)
	}
	r.scratch, _ = extend(r.scratch[:0], n)
	if err := r.runs.readIndexes(r.scratch); err != nil {
		return err
	}
	from := r.dictionary
	if r.form == asBooleanRuns {
		from = &falseAndTrue
	}
	b.Values.pick(from, r.scratch)
	return nil
}

// decodeDefs gives how many of the n entries have a value. Most columns that may hold nulls hold
// none, so it keeps track of how much of the buffer says that already.
func (r *Reader) decodeDefs(n int) (present int, err error) {
	var added []uint8
	start := len(r.batch.Def)
	r.batch.Def, added = extend(r.batch.Def, n)
	if start == 0 && n <= r.allPresent && r.def.skipRepeats(uint32(r.MaxDef), n) {
		return n, nil
	}
	if err := r.def.readLevels(added); err != nil {
		return 0, err
	}
	present = count(added, r.MaxDef)
	r.allPresent = 0
	if start == 0 && present == n {
		r.allPresent = n
	}
	return present, nil
}

var falseAndTrue = Values{Words: []int64{0, 1}}

// Page describes the page that holds the next row of a column without lists.
type Page struct {
	// Offset is where it starts in the file, and Rows how many it has from the next one on.
	Offset int64
	Rows   int
	// Bounds are from its header.
	Bounds Bounds
}

// Peek looks at the next row's page, and reads only its header.
func (r *Reader) Peek() (_ Page, err error) {
	defer catch(&err)
	if err := r.passPages(); err != nil {
		return Page{}, err
	}
	if err := r.turn(); err != nil {
		return Page{}, needed(err)
	}
	return Page{Offset: r.pages.start, Rows: r.left - r.owed, Bounds: r.bounds}, nil
}
