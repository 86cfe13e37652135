package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

// submit runs Submit, with kubelet acting on the driver pod once that exists.
func (f *fakeCluster) submit(ctx context.Context, kubelet func(*corev1.Pod)) (id, progress string, err error) {
	c := load(f.t, f.settings)
	templates, _ := ReadTemplates(c)
	s := Submission{Image: "iskra:1", Binary: tempFile(f.t, "the program"), Platform: "linux/amd64", Args: []string{"etl", "-v"}, Conf: c, Templates: templates}
	var said bytes.Buffer
	done := make(chan struct{})
	go func() {
		defer close(done)
		id, err = f.Submit(ctx, s, &said)
	}()
	synctest.Wait()
	for _, pod := range f.allPods() {
		f.update(pod.Name, kubelet)
	}
	<-done
	return id, said.String(), err
}

func TestSubmitSendsTheProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeCluster(t)
		id, _, err := f.submit(t.Context(), running)
		f.wantPods(id)
		if err != nil || f.allPods()[0].Spec.ServiceAccountName != DefaultAccount {
			t.Fatalf("made %v, %v", f.allPods(), err)
		}
		path := filepath.Join(t.TempDir(), "program")
		b, err := readBundle(bytes.NewReader(f.uploaded), path)
		if got, _ := os.ReadFile(path); err != nil || string(got) != "the program" || !slices.Equal(b.Args, []string{"etl", "-v"}) {
			t.Errorf("received %q and %+v, %v", got, b, err)
		}
		for words, damaged := range map[string][]byte{
			"10 of 11 bytes": f.uploaded[:len(f.uploaded)-1],
			"SHA-256":        bytes.Replace(f.uploaded, []byte("the program"), []byte("the proqram"), 1),
			"version 9":      bytes.Replace(f.uploaded, []byte(`"Version":1`), []byte(`"Version":9`), 1),
		} {
			_, err := readBundle(bytes.NewReader(damaged), path)
			wantWords(t, err, words)
		}
	})
}

func TestSubmitFallsBackOnTheDefaultAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeCluster(t)
		f.fake.PrependReactor("create", "pods", func(a clienttesting.Action) (bool, runtime.Object, error) {
			return a.(clienttesting.CreateAction).GetObject().(*corev1.Pod).Spec.ServiceAccountName != "", nil, forbidden("error looking up service account")
		})
		if _, _, err := f.submit(t.Context(), running); err != nil {
			t.Error(err)
		}
	})
}

func TestExecutorsGetTheDriversAccountUnlessTheyHaveOne(t *testing.T) {
	for _, c := range []struct{ driver, executor, want string }{
		{"", "", DefaultAccount},
		{"serviceAccountName: etl", "", "etl"},
		{"serviceAccount: etl", "", "etl"},
		{"serviceAccountName: etl", "serviceAccountName: reader", "reader"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeCluster(t)
			f.settings = map[string]string{
				"kubernetes.driver-pod-template": tempFile(t, "spec: {"+c.driver+"}"),
				"kubernetes.pod-template":        tempFile(t, "spec: {"+c.executor+"}"),
			}
			if _, _, err := f.submit(t.Context(), running); err != nil {
				t.Fatal(err)
			}
			b, err := readBundle(bytes.NewReader(f.uploaded), filepath.Join(t.TempDir(), "program"))
			if err != nil {
				t.Fatal(err)
			}
			if got := b.Template.Spec.ServiceAccountName; got != c.want {
				t.Errorf("%+v gives %q", c, got)
			}
		})
	}
}

func TestWaitForANode(t *testing.T) {
	for _, c := range []struct {
		settings         map[string]string
		pod, noExecutors time.Duration
	}{
		{nil, 15 * time.Minute, 25 * time.Minute},
		{map[string]string{"kubernetes.pending-timeout": "1m"}, time.Minute, 11 * time.Minute},
		{map[string]string{"kubernetes.pending-timeout": "1m", "kubernetes.node-timeout": "1h"}, time.Hour, 70 * time.Minute},
		{map[string]string{"scheduler.no-executors-timeout": "1m"}, 15 * time.Minute, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeCluster(t)
			f.settings = c.settings
			began := time.Now() // on the fake clock
			_, _, err := f.submit(t.Context(), unschedulable)
			wantWords(t, err, "Unschedulable", "kubernetes.node-timeout")
			if got := time.Since(began).Round(time.Minute); got != c.pod {
				t.Errorf("with %v the driver pod was given %v, want %v", c.settings, got, c.pod)
			}
			if got := load(t, c.settings).NoExecutorsTimeout; got != c.noExecutors {
				t.Errorf("with %v a job waits %v, want %v", c.settings, got, c.noExecutors)
			}
		})
	}
}

func TestFailedSubmitLeavesNoPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeCluster(t)
		_, progress, err := f.submit(t.Context(), waiting("ImagePullBackOff", "no such image"))
		wantWords(t, progress, "no such image")
		wantWords(t, err, "ImagePullBackOff: no such image", "--image")
		_, _, err = f.submit(t.Context(), terminated(128, "StartError", "exec format error"))
		wantWords(t, err, "exec format error", "entry point")
		f.cutUpload = true
		_, _, err = f.submit(t.Context(), running)
		wantWords(t, err, "cannot send the program")
		ctx, cancel := context.WithCancel(t.Context())
		if _, _, err = f.submit(ctx, func(*corev1.Pod) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("Ctrl-C gave %v", err)
		}
		f.wantPods()
	})
}

func TestFollowResumesAndSeparatesTheStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeCluster(t)
		id, _, _ := f.submit(t.Context(), running)
		var raw, log bytes.Buffer
		stderr := &marker{w: &raw}
		raw.WriteString("one\none\n")
		fmt.Fprint(stderr, "warn")
		fmt.Fprint(stderr, "ing\nagain\n")
		raw.WriteString("\ntwo")
		for i, line := range strings.SplitAfter(raw.String(), "\n") {
			fmt.Fprintf(&log, "%s %s", time.Unix(1e9, int64(i/2)).UTC().Format(time.RFC3339Nano), line)
		}
		// Each connection starts over, and breaks a little further on.
		sent := 0
		f.log = func(context.Context, *corev1.PodLogOptions) io.Reader {
			sent += 13
			if sent < log.Len() {
				return io.MultiReader(bytes.NewReader(log.Bytes()[:sent]), iotest.ErrReader(io.ErrUnexpectedEOF))
			}
			f.update(id, terminated(3, "Error", ""))
			return bytes.NewReader(log.Bytes())
		}
		var out, errs bytes.Buffer
		status, err := f.Follow(t.Context(), id, &out, &errs)
		own := slices.DeleteFunc(strings.SplitAfter(errs.String(), "\n"), func(s string) bool { return strings.HasPrefix(s, "iskra: ") })
		if status != 3 || err != nil || out.String() != "one\none\n\ntwo" || strings.Join(own, "") != "warning\nagain\n" {
			t.Errorf("got status %d, %v, stdout %q and stderr %q", status, err, &out, &errs)
		}
	})
}

func TestKillTouchesOnlyDrivers(t *testing.T) {
	f := newFakeCluster(t)
	other := &corev1.Pod{}
	other.Name = "database"
	if _, err := f.createPod(t.Context(), other); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"database", "absent", "a/b"} {
		wantWords(t, f.Kill(t.Context(), id), "there is no application")
	}
	if f.allPods()[0].DeletionTimestamp != nil {
		t.Error("a pod that is not iskra's was deleted")
	}
}

func FuzzReadBundle(f *testing.F) {
	f.Add([]byte(`{"Version":1,"Size":1,"Hash":"ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb","Args":["a"],"Template":{}}` + "\na"))
	path := filepath.Join(f.TempDir(), "program")
	f.Fuzz(func(t *testing.T, input []byte) {
		b, err := readBundle(bytes.NewReader(input), path)
		if saved, _ := os.ReadFile(path); err == nil && (int64(len(saved)) != b.Size || !bytes.Contains(input, saved)) {
			t.Errorf("accepted %q as %+v", saved, b)
		}
	})
}
