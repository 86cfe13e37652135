package deploy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/net/secure"
)

// TestMain plays the child when the first argument says so.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "child" {
		os.Exit(m.Run())
	}
	switch os.Args[2] {
	case "describe":
		b, err := ReadBootstrap()
		fmt.Printf("%v %s %v %q %q", b.Executor, b.Key.ID(), err, os.Args[3:], os.Environ())
	case "crash":
		fmt.Fprint(os.Stderr, strings.Repeat("chatter\n", 2000), "fatal error: runtime: out of memory\n", strings.Repeat("a stack\n", 2000), "the last line\n")
		os.Exit(2)
	case "launch":
		// The grandchild shares our stdout, which therefore ends only when both have.
		if _, err := Launch(child(os.Stdout, "hang")); err != nil {
			panic(err)
		}
		time.Sleep(time.Hour)
	case "hang":
		fmt.Println("hanging")
		time.Sleep(time.Hour)
	}
}

func child(stdout io.Writer, args ...string) Command {
	path, _ := os.Executable()
	return Command{Path: path, Args: append([]string{"test", "child"}, args...), Stdout: stdout}
}

func launch(t *testing.T, c Command) *Process {
	p, err := Launch(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		p.Wait()
	})
	return p
}

func TestTheKeyGoesByPipeAndArgumentsStayData(t *testing.T) {
	var out bytes.Buffer
	c := child(&out, "describe", "$(touch x); `y` | ../z")
	key := secure.NewKey()
	c.Bootstrap, c.Env = &Bootstrap{Executor: "7", Key: key}, []string{"A=b"}
	exit := launch(t, c).Wait()
	if want := fmt.Sprintf("7 %s <nil> [\"$(touch x); `y` | ../z\"]", key.ID()); exit.Code != 0 || !strings.HasPrefix(out.String(), want) {
		t.Errorf("the child said %q and ended with %+v; want %q", &out, exit, want)
	}
	if strings.Contains(out.String(), key.Reveal()) || strings.Contains(out.String(), parentPipeVariable) {
		t.Errorf("the child's own children would inherit too much: %s", &out)
	}
}

func TestAnExitKeepsTheCauseAndTheEndOfStderr(t *testing.T) {
	exit := launch(t, child(nil, "crash")).Wait()
	if exit.Code != 2 || exit.Status != "exit status 2" || !exit.OutOfMemory || len(exit.Stderr) > 2*tailBytes ||
		!strings.HasPrefix(exit.Stderr, "fatal error: runtime: out of memory") || !strings.HasSuffix(exit.Stderr, "the last line") {
		t.Errorf("Wait() = %+v", exit)
	}
}

func TestAChildDiesWithItsLauncher(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := launch(t, child(w, "launch"))
	w.Close()
	out := bufio.NewReader(r)
	if line, err := out.ReadString('\n'); line != "hanging\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	p.Kill()
	if exit := p.Wait(); exit.OutOfMemory || runtime.GOOS != "windows" && exit.Code != killedCode {
		t.Errorf("Wait() = %+v", exit)
	}
	_ = r.SetReadDeadline(time.Now().Add(time.Minute)) // where pipes have none, the test's timeout serves
	if _, err := io.ReadAll(out); err != nil {
		t.Errorf("the grandchild lives on: %v", err)
	}
}

func FuzzBootstrap(f *testing.F) {
	f.Add((&Bootstrap{App: "a", Executor: "1", Key: secure.NewKey(), Cores: 2}).Encode())
	f.Add([]byte(`{"version":2}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		b, err := DecodeBootstrap(line)
		if err != nil {
			return
		}
		if again, err := DecodeBootstrap(b.Encode()); err != nil || !bytes.Equal(again.Encode(), b.Encode()) || b.Key.IsZero() {
			t.Errorf("%q decodes to %+v, and that to %+v, %v", line, b, again, err)
		}
	})
}
