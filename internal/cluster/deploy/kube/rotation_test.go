package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An oldKubelet serves a log whose every line is in a file of its own, and keeps a follower on the file that it opened.
type oldKubelet struct {
	mu      sync.Mutex
	file    string
	follows int
	running context.Context // ends with the container
}

func (k *oldKubelet) rotateAndWrite(text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.file = time.Now().Format(time.RFC3339Nano) + " " + text
}

func (k *oldKubelet) serve(ctx context.Context, o *corev1.PodLogOptions) io.Reader {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !o.Follow {
		return strings.NewReader(k.file)
	}
	k.follows++
	silence, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	context.AfterFunc(k.running, func() { w.Close() })
	return io.MultiReader(strings.NewReader(k.file), silence)
}

func TestFollowOutlastsAKubeletThatStaysOnTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeCluster(t)
		id, _, _ := f.submit(t.Context(), running)
		container, exit := context.WithCancel(t.Context())
		kubelet := &oldKubelet{running: container}
		f.log = kubelet.serve
		kubelet.rotateAndWrite("start\n")
		go func() {
			time.Sleep(time.Hour)
			for i := range 9 {
				kubelet.rotateAndWrite(fmt.Sprintln(i))
				time.Sleep(10 * time.Second)
			}
			kubelet.rotateAndWrite("end\n")
			f.update(id, terminated(0, "Completed", `{"Version":1,"Bytes":28}`))
			synctest.Wait()
			exit()
		}()
		var out, errs bytes.Buffer
		status, err := f.Follow(t.Context(), id, &out, &errs)
		if status != 0 || err != nil || out.String() != "start\n0\n1\n2\n3\n4\n5\n6\n7\n8\nend\n" || errs.Len() > 0 {
			t.Errorf("got status %d, %v, stdout %q and stderr %q", status, err, &out, &errs)
		}
		if kubelet.follows != 10 {
			t.Errorf("the log was followed %d times, want once for each file", kubelet.follows)
		}
	})
}

func TestMissingOutputIsReported(t *testing.T) {
	for message, want := range map[string]string{
		`{"Version":1,"Bytes":4}`:   "",
		`{"Version":1,"Bytes":104}`: "100 bytes of the output",
		`{"Version":2,"Bytes":104}`: "",
		"":                          "",
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeCluster(t)
			id, _, _ := f.submit(t.Context(), running)
			container, exit := context.WithCancel(t.Context())
			exit()
			kubelet := &oldKubelet{running: container}
			f.log = kubelet.serve
			kubelet.rotateAndWrite("end\r\n")
			f.update(id, terminated(0, "Completed", message))
			for _, follow := range []bool{false, true} {
				var errs bytes.Buffer
				err := f.Logs(t.Context(), id, "", follow, io.Discard, &errs)
				if err != nil || !strings.Contains(errs.String(), want) || want == "" && errs.Len() > 0 {
					t.Errorf("%s gives %q and %v, want %q", message, &errs, err, want)
				}
			}
		})
	}
}

// A heldWriter takes nothing until it is released.
type heldWriter struct {
	w        io.Writer
	released chan struct{}
}

func (h heldWriter) Write(p []byte) (int, error) {
	<-h.released
	return h.w.Write(p)
}

func TestBacklogKeepsEverythingInOrder(t *testing.T) {
	dir := t.TempDir()
	for tmp, waits := range map[string]bool{dir: false, filepath.Join(dir, "absent"): true} {
		t.Setenv("TMPDIR", tmp)
		t.Setenv("TMP", tmp)
		synctest.Test(t, func(t *testing.T) {
			var got, want bytes.Buffer
			released := make(chan struct{})
			b := newBacklog(t.Context(), heldWriter{&got, released}, heldWriter{&marker{w: &got}, released})
			random := rand.New(rand.NewPCG(1, 2))
			write := func() {
				for i := range 4000 {
					line := fmt.Sprintf("%0*d\n", random.IntN(2000), i)
					if random.IntN(2) == 0 {
						fmt.Fprint(b.stdout, line)
					} else {
						fmt.Fprint(b.stderr, line)
						want.WriteByte(stderrMark)
					}
					want.WriteString(line)
				}
			}
			written := make(chan struct{}, 1)
			go func() { write(); written <- struct{}{} }()
			synctest.Wait()
			if waited := len(written) == 0; waited != waits {
				t.Errorf("with %s the writer waited: %v", tmp, waited)
			}
			close(released)
			<-written
			write()
			b.flush()
			if !bytes.Equal(got.Bytes(), want.Bytes()) {
				t.Errorf("with %s, %d bytes came out and differ from the %d that went in", tmp, got.Len(), want.Len())
			}
		})
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
