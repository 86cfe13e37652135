package fileio_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/textio"
)

func TestCheckpointedInputMayBeOverwritten(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app := startLocal(t)
		lines := textio.Read(app, Put(t, dir, map[string]string{"a": "a\n", "b": "b\n"}))
		saved := iskra.Map(lines, strings.ToUpper).Checkpoint()
		WantError(t, textio.Write(t.Context(), saved.Union(lines), dir, fileio.Overwrite()), "own input")

		if err := textio.Write(t.Context(), saved.Union(saved), dir, fileio.Overwrite()); err != nil {
			t.Fatal(err)
		}
		iskratest.Equal(t, textio.Read(app, dir), "A", "B", "A", "B")
		iskratest.Equal(t, saved, "A", "B")

		// The read itself may be what is checkpointed.
		if err := textio.Write(t.Context(), textio.Read(app, dir).Checkpoint(), dir, fileio.Overwrite()); err != nil {
			t.Fatal(err)
		}
		iskratest.Equal(t, textio.Read(app, dir), "A", "B", "A", "B")
	})
}

const checkpointingVariable = "FILEIO_TEST_DOOMED_CHECKPOINT"

func directoriesIn(dir string) []iskra.Option {
	return []iskra.Option{
		iskra.WithMaster("local[1]"),
		iskra.WithConf("local.dir", filepath.Join(dir, "scratch")),
		iskra.WithConf("checkpoint.dir", filepath.Join(dir, "checkpoints")),
	}
}

// dieCheckpointed is a driver that is killed while it has shuffle files and a checkpoint.
func dieCheckpointed(dir string) {
	app := Must(iskra.Start(context.Background(), directoriesIn(dir)...))
	saved := iskra.Range(app, 0, 10_000, 2).Repartition(2).Checkpoint()
	log.Fatal(iskra.Map(saved, func(i int) int {
		fmt.Print("dying")
		die()
		return i
	}).Count(context.Background()))
}

func TestKilledDriversFilesAreRemoved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("local.dir is not swept")
	}
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), Must(os.Executable()))
	cmd.Env = append(os.Environ(), checkpointingVariable+"="+dir)
	out, _ := cmd.CombinedOutput()
	if !strings.HasSuffix(string(out), "dying") || !strings.Contains(fmt.Sprint(Tree(t, dir)), "/part-") {
		t.Fatalf("the driver was not killed after its checkpoint: %s", out)
	}
	aMonthAgo := time.Now().AddDate(0, -1, 0)
	Must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, time.Time{}, aMonthAgo) }))

	app := iskratest.Start(t, directoriesIn(dir)...)
	iskratest.Equal(t, iskra.Range(app, 0, 3, 2).Checkpoint(), 0, 1, 2)
	if err := app.Close(); err != nil {
		t.Error(err)
	}

	for name := range Tree(t, dir) {
		t.Errorf("%s is left", name)
	}
}
