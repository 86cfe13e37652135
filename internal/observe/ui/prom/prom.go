// Package prom writes metrics in Prometheus's text format.
//
// Every figure is read from state that is kept anyway, so there is no registry.
//
// Prometheus's own encoder, common/expfmt, is not used because it would change the page that has been
// released: it writes 536870912 as 5.36870912e+08, which a script that reads an integer rejects.
// Its cost is no obstacle: 142 kB (0.5%) in examples/wordcount, and 0.1 ms at the start. The tests
// check this package's output with Prometheus's parser and linter.
package prom

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime/metrics"
	"strconv"
	"strings"
)

// Page is the answer to one scrape.
type Page struct{ buf bytes.Buffer }

// Family is a metric. Its samples must be added before the next one is declared.
type Family struct {
	page *Page
	name string
}

// Handler serves what collect adds, and the Go runtime's main figures.
func Handler(collect func(*Page)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var p Page
		collect(&p)
		p.addRuntime()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = p.buf.WriteTo(w) // a scraper that has gone needs no answer
	})
}

// Gauge declares a figure that goes up and down.
func (p *Page) Gauge(name, help string) Family { return p.declare(name, "gauge", help) }

// Counter declares a figure that only rises.
func (p *Page) Counter(name, help string) Family { return p.declare(name, "counter", help) }

func (p *Page) declare(name, kind, help string) Family {
	fmt.Fprintf(&p.buf, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	return Family{p, name}
}

// Add writes a sample. Labels are names and values in turn.
func (f Family) Add(value float64, labels ...string) Family {
	b := &f.page.buf
	b.WriteString(f.name)
	separator := "{"
	for i := 0; i+1 < len(labels); i += 2 {
		fmt.Fprintf(b, `%s%s="%s"`, separator, labels[i], escape(labels[i+1]))
		separator = ","
	}
	if len(labels) > 1 {
		b.WriteByte('}')
	}
	fmt.Fprintf(b, " %s\n", strconv.FormatFloat(value, 'f', -1, 64))
	return f
}

func escape(value string) string {
	value = strings.ReplaceAll(strings.ToValidUTF8(value, "\uFFFD"), `\`, `\\`)
	return strings.ReplaceAll(strings.ReplaceAll(value, `"`, `\"`), "\n", `\n`)
}

// Bool is 1 for true.
func Bool(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// addRuntime uses the names that Prometheus's client does, so that the usual dashboards work.
func (p *Page) addRuntime() {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"},
	}
	metrics.Read(samples)
	p.Gauge("go_goroutines", "Goroutines in this process.").Add(float64(samples[0].Value.Uint64()))
	p.Gauge("go_memstats_heap_alloc_bytes", "Heap in use by this process.").Add(float64(samples[1].Value.Uint64()))
	p.Gauge("go_memstats_sys_bytes", "Memory that Go has mapped in this process.").Add(float64(samples[2].Value.Uint64()))
}
