// Rebuild measures how long the programs small and large take to build again after a one-line edit,
// against this checkout and against another commit. Run it from the module's root.
//
//	go run ./bench/rebuild [-n REPEATS] [COMMIT]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

var programs = []string{"small", "large"}

func main() {
	log.SetFlags(0)
	repeats := flag.Int("n", 5, "how many times to build each")
	flag.Parse()
	if flag.NArg() > 1 || *repeats < 1 {
		log.Fatal("usage: rebuild [-n REPEATS] [COMMIT]")
	}
	if err := run(flag.Arg(0), *repeats); err != nil {
		log.Fatal(err)
	}
}

func run(commit string, repeats int) error {
	work, err := os.MkdirTemp("", "rebuild")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	trees := []tree{{name: "this checkout", dir: ".", work: work}}
	if commit != "" {
		other := tree{name: commit, dir: filepath.Join(work, "other"), work: work}
		if err := other.checkOut(); err != nil {
			return err
		}
		trees = slices.Insert(trees, 0, other)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "program\tengine\tfunctions\twall s\tCPU s\tCPU ratio")
	for _, program := range programs {
		results, err := measure(trees, program, repeats)
		if err != nil {
			return err
		}
		for i, r := range results {
			fmt.Fprintf(out, "%s\t%s\t%d\t%.2f\t%.2f\t%.2f\n",
				program, trees[i].name, r.functions, median(r.wall), median(r.cpu), median(r.cpu)/median(results[0].cpu))
		}
	}
	return out.Flush()
}

type result struct {
	functions int
	wall, cpu []float64
}

// measure has the trees take turns, so that a busy moment of the machine slows them alike.
func measure(trees []tree, program string, repeats int) ([]result, error) {
	results := make([]result, len(trees))
	for i, t := range trees {
		functions, err := compiledFunctions(t.dir, program) // which also warms the cache
		if err != nil {
			return nil, err
		}
		results[i].functions = len(functions)
	}
	for range repeats {
		for i, t := range trees {
			wall, cpu, err := t.rebuild(program)
			if err != nil {
				return nil, err
			}
			results[i].wall = append(results[i].wall, wall.Seconds())
			results[i].cpu = append(results[i].cpu, cpu.Seconds())
		}
	}
	return results, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// tree is a version of the engine, with the programs in it.
type tree struct{ name, dir, work string }

// checkOut fills the tree with its commit, and with this checkout's programs.
func (t tree) checkOut() error {
	archive := filepath.Join(t.work, "other.tar")
	if _, err := output(exec.Command("git", "archive", "--prefix=other/", "-o", archive, "--end-of-options", t.name)); err != nil {
		return err
	}
	if _, err := output(exec.Command("tar", "-xf", archive, "-C", t.work)); err != nil {
		return err
	}
	inside := filepath.Join(t.dir, programsDir)
	return errors.Join(os.RemoveAll(inside), os.CopyFS(inside, os.DirFS(programsDir)))
}

// rebuild adds a line to a program, through an overlay, and builds it.
func (t tree) rebuild(program string) (wall, cpu time.Duration, _ error) {
	edit, overlay := filepath.Join(t.work, "edit.go"), filepath.Join(t.work, "overlay.json")
	line := fmt.Appendf(nil, "package main\n\nfunc init() { println(%q) }\n", time.Now())
	replace := fmt.Appendf(nil, `{"Replace": {%q: %q}}`, filepath.Join(programsDir, program, "edit.go"), edit)
	if err := errors.Join(os.WriteFile(edit, line, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return 0, 0, err
	}
	build := goCommand(t.dir, "build", "-overlay", overlay, "-o", filepath.Join(t.work, program), packageOf(program))
	start := time.Now()
	if _, err := output(build); err != nil {
		return 0, 0, err
	}
	return time.Since(start), build.ProcessState.UserTime() + build.ProcessState.SystemTime(), nil
}
