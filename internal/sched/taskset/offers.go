package taskset

const notOffered = -1

// offers lists the executors that have a free slot, in the order in which they were offered.
// A set remembers how far down the list it has refused, so thousands of idle executors that
// it does not want cost it nothing at the next event.
type offers struct {
	log  []*executor // nil where an offer was withdrawn
	head int         // all before it are nil
	open int
	// generation changes when the log is compacted, which invalidates the sets' places in it.
	generation int
}

func (o *offers) add(e *executor) {
	if len(o.log) > 4*o.open+64 {
		o.compact()
	}
	e.offer = len(o.log)
	o.log = append(o.log, e)
	o.open++
}

func (o *offers) withdraw(e *executor) {
	if e.offer == notOffered {
		return
	}
	o.log[e.offer] = nil
	e.offer = notOffered
	o.open--
	for o.head < len(o.log) && o.log[o.head] == nil {
		o.head++
	}
}

func (o *offers) compact() {
	n := 0
	for _, e := range o.log[o.head:] {
		if e != nil {
			o.log[n] = e
			e.offer = n
			n++
		}
	}
	clear(o.log[n:])
	o.log, o.head = o.log[:n], 0
	o.generation++
}
