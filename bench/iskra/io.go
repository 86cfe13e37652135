package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

func (b bench) table(name string) iskra.RDD[string] {
	return textio.Read(b.app, filepath.Join(b.in, name))
}

// must fails the task on a field that cannot be parsed, as Java's exception does.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func integer(field string) int64 { return must(strconv.ParseInt(field, 10, 64)) }

func twoIntegers(line string) (int64, int64) {
	f := strings.Split(line, ",")
	return integer(f[0]), integer(f[1])
}

// save writes lines from the driver.
func (b bench) save(lines ...string) error {
	if err := os.MkdirAll(b.out, 0o755); err != nil {
		return err
	}
	var text bytes.Buffer
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	return os.WriteFile(filepath.Join(b.out, "part-00000"), text.Bytes(), 0o644)
}

// size reads N for a scheduler workload.
func (b bench) size() (int, error) {
	text, err := os.ReadFile(filepath.Join(b.in, "size"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
