package harness

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	stopGrace      = 10 * time.Second
	maxLoggedBytes = 6 << 10
)

// Result is what a process printed, and its exit code, which is -1 after a fatal signal.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Process is a running or ended command. Its output goes to files, which its children cannot hold open.
type Process struct {
	sandbox        *Sandbox
	cmd            *exec.Cmd
	stdout, stderr *os.File
	ended          chan struct{}
}

// Command prepares bobbin with these arguments.
func (s *Sandbox) Command(args ...string) *exec.Cmd { return s.Program(s.Binary, args...) }

// Program prepares any program to run in the sandbox.
func (s *Sandbox) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.Work, s.Env
	return cmd
}

// Run runs bobbin to its end.
func (s *Sandbox) Run(args ...string) Result {
	s.t.Helper()
	return s.Start(args...).Wait()
}

// MustRun runs bobbin, requires success, and returns its trimmed standard output.
func (s *Sandbox) MustRun(args ...string) string {
	s.t.Helper()
	result := s.Run(args...)
	require.Zero(s.t, result.Code, "bobbin %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	return strings.TrimSpace(result.Stdout)
}

// Start starts bobbin.
func (s *Sandbox) Start(args ...string) *Process {
	s.t.Helper()
	return s.Launch(s.Command(args...))
}

// Launch starts a prepared command. If the test fails, the end of its output is logged.
func (s *Sandbox) Launch(cmd *exec.Cmd) *Process {
	s.t.Helper()
	p := &Process{sandbox: s, cmd: cmd, stdout: s.outputFile(), stderr: s.outputFile(), ended: make(chan struct{})}
	defer p.stdout.Close()
	defer p.stderr.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = p.stdout
	}
	cmd.Stderr = p.stderr
	require.NoError(s.t, cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // the exit code tells
	}()
	s.t.Cleanup(func() {
		p.Stop()
		if output := p.Output(); s.t.Failed() && output != "" {
			s.t.Logf("%.200s:\n%s", strings.Join(cmd.Args[1:], " "), output[max(0, len(output)-maxLoggedBytes):])
		}
	})
	return p
}

func (s *Sandbox) outputFile() *os.File {
	file, err := os.CreateTemp(s.Path("output"), "")
	require.NoError(s.t, err)
	return file
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool { return p.EndsWithin(0) }

// EndsWithin waits at most this long for the process to end, and reports whether it has.
func (p *Process) EndsWithin(limit time.Duration) bool {
	select {
	case <-p.ended:
		return true
	default:
	}
	select {
	case <-p.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

// Output returns what the process has printed so far: its standard output, then its standard error.
func (p *Process) Output() string { return p.read(p.stdout) + p.read(p.stderr) }

func (p *Process) read(file *os.File) string {
	content, err := os.ReadFile(file.Name())
	require.NoError(p.sandbox.t, err)
	return string(content)
}

// AwaitOutput returns the first match of a regular expression in the process's output.
func (p *Process) AwaitOutput(pattern string) (match string) {
	p.sandbox.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Await(p.sandbox.t, "output that matches "+pattern, func() bool {
		ended := p.Ended()
		match = wanted.FindString(p.Output())
		require.False(p.sandbox.t, match == "" && ended, "the process ended without printing %s", pattern)
		return match != ""
	})
	return match
}

// Wait returns when the process has ended.
func (p *Process) Wait() Result {
	p.sandbox.t.Helper()
	require.True(p.sandbox.t, p.EndsWithin(Patience), "%s never ended", p.cmd)
	return Result{Stdout: p.read(p.stdout), Stderr: p.read(p.stderr), Code: p.cmd.ProcessState.ExitCode()}
}

// Signal signals the process, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Stop asks the process to end, and kills it if it does not.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	if !p.EndsWithin(stopGrace) {
		p.Kill()
	}
}

// Again starts the same command anew, once this process has ended.
func (p *Process) Again() *Process {
	p.sandbox.t.Helper()
	<-p.ended
	return p.sandbox.Launch(&exec.Cmd{Path: p.cmd.Path, Args: p.cmd.Args, Dir: p.cmd.Dir, Env: p.cmd.Env})
}
