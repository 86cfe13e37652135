package chunk

import (
	"strings"

	"github.com/parquet-go/parquet-go/hashprobe"
)

// entryCost is about what an entry of a dictionary takes in memory besides its own bytes.
const entryCost = 32

// dictionary numbers the distinct values of a chunk in the order that they come.
type dictionary struct {
	values Values
	bytes  int // in memory

	byWord   *hashprobe.Int64Table
	byString map[string]int32
}

func newDictionary(c Column) *dictionary {
	if c.HasWords() {
		return &dictionary{byWord: hashprobe.NewInt64Table(0, 0.75)}
	}
	return &dictionary{byString: map[string]int32{}}
}

// number sets the index of each value, and keeps copies of the new ones.
func (d *dictionary) number(v Values, indexes []int32) {
	if d.byWord == nil {
		d.numberStrings(v.Strings, indexes)
		return
	}
	if d.byWord.Probe(v.Words, indexes) == 0 {
		return
	}
	for i, index := range indexes {
		if int(index) == len(d.values.Words) {
			d.values.Words = append(d.values.Words, v.Words[i])
			d.bytes += entryCost
		}
	}
}

func (d *dictionary) numberStrings(values []string, indexes []int32) {
	for i, s := range values {
		index, found := d.byString[s]
		if !found {
			s = strings.Clone(s)
			index = int32(len(d.values.Strings))
			d.byString[s] = index
			d.values.Strings = append(d.values.Strings, s)
			d.bytes += len(s) + 2*entryCost
		}
		indexes[i] = index
	}
}
