// Chart draws, from the harness's JSON, how many times as fast as Spark iskra is.
//
//	go run ./bench/chart results.json > docs/images/speed.svg
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
)

type result struct {
	Workload, Master, Contender string
	Median                      struct {
		Job float64 `json:"job_seconds"`
	}
}

// A gain is how many times as fast as Spark's RDD API iskra ran a workload.
type gain struct {
	Workload, Master string
	times            float64
}

const (
	left, top, width = 100, 64, 560
	rowHeight, bar   = 30, 11
	decades          = 3 // the axis runs from 1 to 1000
)

var colours = []string{"#e8590c", "#f5b183"}

func main() {
	log.SetFlags(0)
	var results []result
	for _, path := range os.Args[1:] {
		var report struct{ Results []result }
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &report)
		}
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
		results = append(results, report.Results...)
	}
	gains := gainsIn(results)
	if len(gains) == 0 {
		log.Fatal("usage: chart RESULTS.json [more], from runs with -contenders spark,iskra")
	}
	draw(gains)
}

func gainsIn(results []result) []gain {
	var gains []gain
	for _, r := range results {
		spark := slices.IndexFunc(results, func(s result) bool {
			return s.Contender == "spark" && s.Workload == r.Workload && s.Master == r.Master
		})
		if r.Contender == "iskra" && spark >= 0 {
			gains = append(gains, gain{r.Workload, r.Master, results[spark].Median.Job / r.Median.Job})
		}
	}
	return gains
}

// position gives a name's index in a list, to which it adds a new one.
func position(names *[]string, name string) int {
	if !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	return slices.Index(*names, name)
}

func draw(gains []gain) {
	var workloads, masters []string
	for _, g := range gains {
		position(&workloads, g.Workload)
		position(&masters, g.Master)
	}
	bottom := top + rowHeight*len(workloads)
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#333">
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
<text x="%d" y="24" font-size="15" font-weight="bold">Times as fast as Spark</text>
`, left+width+40, bottom+30, left)
	for d := range decades + 1 {
		x := left + width*d/decades
		fmt.Printf(`<path d="M%d %dV%d" stroke="#ddd"/><text x="%[1]d" y="%[4]d" text-anchor="middle">%[5]g×</text>`+"\n", x, top-4, bottom, bottom+18, math.Pow10(d))
	}
	for i, master := range masters {
		fmt.Printf(`<rect x="%d" y="36" width="11" height="11" fill="%s"/><text x="%d" y="46">%s</text>`+"\n", left+90*i, colours[i%len(colours)], left+90*i+16, master)
	}
	for i, workload := range workloads {
		fmt.Printf(`<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, top+rowHeight*i+bar+4, workload)
	}
	for _, g := range gains {
		m := position(&masters, g.Master)
		y := top + rowHeight*position(&workloads, g.Workload) + (bar+1)*m
		length := max(width*math.Log10(g.times)/decades, 0)
		fmt.Printf(`<rect x="%d" y="%d" width="%.0f" height="%d" fill="%s"/><text x="%.0f" y="%d" font-size="11">%.1f</text>`+"\n",
			left, y, length, bar, colours[m%len(colours)], left+length+4, y+bar-1, g.times)
	}
	fmt.Println("</svg>")
}
