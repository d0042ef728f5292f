package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/tunnel"
)

// execPatience is how long a command that waits for a hung mount may keep its container from being watched.
const execPatience = 10 * time.Second

// onBox runs work on the container's goroutine, which alone may use the box. It reports false if the container is ending.
func (c *container) onBox(work func()) bool {
	done := make(chan struct{})
	select {
	case c.errands <- func() { work(); close(done) }:
		<-done
		return true
	case <-c.watched.Done():
		return false
	}
}

func (c *container) askExec(hello api.StreamHello) (session *tunnel.Session, refusal *api.StreamRefusal) {
	if len(hello.Command) == 0 || hello.Command[0] == "" || strings.ContainsRune(strings.Join(hello.Command, "")+hello.Term, 0) {
		return nil, tunnel.Refusal(api.StreamCannotRun, "the command names no program, or has a NUL byte")
	}
	if !c.onBox(func() { session, refusal = c.exec(hello) }) {
		return nil, hasEnded(c.ID)
	}
	return session, refusal
}

// exec starts a command beside the container's own: by the same runtime, in the same box and with the same surroundings.
func (c *container) exec(hello api.StreamHello) (*tunnel.Session, *api.StreamRefusal) {
	if session := c.node.sessions.find(sessionKey{c.ID, hello.Client}); session != nil { // the hello was repeated
		return session, nil
	}
	if c.wanted.Err() != nil || !slices.Contains(c.box.Processes(), c.first) {
		return nil, tunnel.Refusal(api.StreamEnded, "%s has ended, or is being stopped", c.ID)
	}
	if !c.node.sessions.makeRoom(c.User) {
		return nil, tunnel.Refusal(api.StreamTooMany, "one user may have %d terminals and commands on a node", maxSessions)
	}
	ctx, cancel := context.WithTimeout(c.wanted, execPatience)
	defer cancel()
	process, err := c.node.runtime.Start(ctx, c.box, c.commandBeside(hello))
	if err != nil {
		refusal := tunnel.Refusal(api.StreamCannotRun, "%v", err)
		if failure, ok := errors.AsType[*spawn.Failure](err); ok {
			refusal.ExitCode = failure.ExitCode
		}
		return nil, refusal
	}
	wanted, abandon := context.WithCancel(context.Background())
	session := c.openSession(hello.Client, process, abandon)
	c.leaders = append(c.leaders, process.Pid)
	go c.attend(wanted, process, session)
	return session, nil
}

func (c *container) commandBeside(hello api.StreamHello) spawn.Command {
	command := c.Command
	command.Argv, command.Stdin, command.Terminal = hello.Command, hello.Stdin, hello.Terminal
	command.Beside = c.first
	if hello.Term != "" {
		isTerm := func(entry string) bool { return strings.HasPrefix(entry, "TERM=") }
		command.Env = append(slices.DeleteFunc(slices.Clone(command.Env), isTerm), "TERM="+hello.Term)
	}
	return command
}

// attend sees a command that exec has started to its end.
func (c *container) attend(wanted context.Context, process *spawn.Process, session *tunnel.Session) {
	outputClosed := copyOutput(process, session.Stdout, session.Stderr)
	var exit spawn.Exit
	select {
	case exit = <-process.Exit:
	case <-wanted.Done():
		c.onBox(func() { c.signalSessions(syscall.SIGHUP, process.Pid) })
		select {
		case exit = <-process.Exit:
		case <-time.After(c.Grace):
			c.onBox(func() { c.signalSessions(syscall.SIGKILL, process.Pid) })
			exit = <-process.Exit
		}
	}
	taskRuns := c.onBox(func() { c.leaders = slices.DeleteFunc(c.leaders, func(pid int) bool { return pid == process.Pid }) })
	if exit.Status.Signaled() && (!taskRuns || c.wanted.Err() != nil) {
		session.Release()
		session.Stderr([]byte("bobbin: the command ends with its task\r\n"))
	}
	select {
	case <-outputClosed:
	case <-wanted.Done():
	case <-time.After(c.lingerOf(process)):
	}
	process.Release()
	endOutput(process, outputClosed, session, exit)
}

// signalSessions signals the container's processes that are in the sessions of these leaders.
func (c *container) signalSessions(signal syscall.Signal, leaders ...int) {
	if len(leaders) == 0 {
		return
	}
	members := func() []int {
		return slices.DeleteFunc(slices.Clone(c.box.Processes()), func(pid int) bool {
			leader, err := unix.Getsid(pid)
			return err != nil || !slices.Contains(leaders, leader)
		})
	}
	contain.Signal(members, signal)
	contain.Signal(members, syscall.SIGCONT) // a suspended process could not act on it
}

// hangUp ends the container's terminal and the commands beside it. A shell on a terminal ignores TERM.
func (c *container) hangUp() { c.signalSessions(syscall.SIGHUP, c.leaders...) }
