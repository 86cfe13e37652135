//go:build unix

package deploy

import (
	"os"
	"os/exec"
	"syscall"
)

// prepare gives cmd its own group and the pipe from its parent, and returns that pipe's descriptor in the child.
func prepare(cmd *exec.Cmd, parentPipe *os.File) (uintptr, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.ExtraFiles = []*os.File{parentPipe}
	return 3, nil
}

func openInherited(fd uintptr) *os.File {
	syscall.CloseOnExec(int(fd))
	_ = syscall.SetNonblock(int(fd), true) // if it fails, the wait merely costs a thread
	return os.NewFile(fd, "parent pipe")
}

// killGroup ends what an exited process left running. Most often that is nothing, which is the error.
func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// ExitCode returns a status as a shell reports it.
func ExitCode(s *os.ProcessState) int {
	if status, ok := s.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return s.ExitCode()
}
