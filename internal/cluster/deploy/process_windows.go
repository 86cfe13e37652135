package deploy

import (
	"os"
	"os/exec"
	"syscall"
)

// prepare gives cmd its own group and the pipe from its parent, and returns that pipe's handle in the child.
func prepare(cmd *exec.Cmd, parentPipe *os.File) (uintptr, error) {
	h := syscall.Handle(parentPipe.Fd())
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, AdditionalInheritedHandles: []syscall.Handle{h}}
	return uintptr(h), syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT)
}

func openInherited(handle uintptr) *os.File {
	syscall.CloseOnExec(syscall.Handle(handle))
	return os.NewFile(handle, "parent pipe")
}

// killGroup does nothing: a Windows process group cannot be killed as one.
func killGroup(*os.Process) {}

// ExitCode returns a status as a shell reports it.
func ExitCode(s *os.ProcessState) int { return s.ExitCode() }
