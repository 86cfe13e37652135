package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/iskra-go/iskra/internal/cluster/deploy"
)

// runHere runs a driver on this machine, on this terminal.
func runHere(ctx context.Context, s submission, detach bool, out output) error {
	cmd := &exec.Cmd{Path: s.binary, Args: append([]string{s.name}, s.args...), Env: append(os.Environ(), variables(s.settings)...)}
	if detach {
		return runDetached(cmd, s.name, out)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, out.stdout, out.stderr
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var err error
	select {
	case err = <-exited:
	case <-ctx.Done():
		secondSignal, stop := nextSignal()
		defer stop()
		forward := time.After(forwardDelay())
		for done := secondSignal.Done(); exited != nil; {
			select {
			case err = <-exited:
				exited = nil
			case <-forward:
				_ = cmd.Process.Signal(os.Interrupt) // where there are no signals, the console has told it
			case <-done:
				done = nil
				_ = cmd.Process.Kill() // it may have just exited
			}
		}
	}
	if cmd.ProcessState == nil {
		return err
	}
	return exitStatus(deploy.ExitCode(cmd.ProcessState))
}

// forwardDelay is how long to hold back a signal. A terminal's Ctrl-C has reached the
// program too, and to many programs a second one means "stop at once".
func forwardDelay() time.Duration {
	if inForeground() {
		return 5 * time.Second
	}
	return 100 * time.Millisecond
}

// runDetached leaves a driver running, with a directory for its binary and its output.
func runDetached(cmd *exec.Cmd, name string, out output) error {
	dir, err := os.MkdirTemp("", "iskra-"+name+"-")
	if err != nil {
		return err
	}
	// Executors are started from the driver's binary, which must outlast a temporary build.
	if kept := filepath.Join(dir, filepath.Base(cmd.Path)); os.Link(cmd.Path, kept) == nil {
		cmd.Path = kept
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		os.RemoveAll(dir)
		return err
	}
	fmt.Fprintln(out.stdout, cmd.Process.Pid)
	fmt.Fprintf(out.stderr, "iskra: %s is process %d, and its output goes to %s\n", name, cmd.Process.Pid, log.Name())
	return cmd.Process.Release()
}
