// Package cli_test runs the scripts in testdata against the real binary.
//
// Beside testscript's own commands, a script can use:
//
//	dev [FLAG...]              start `bobbin dev`, whose login later commands use
//	exits CODE PROGRAM ARG...  run a program and require its exit code
//	capture NAME               put the last standard output, trimmed, into a variable
//	await PATTERN PROGRAM ARG...  repeat a program until its standard output matches
package cli_test

import (
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

type (
	sandboxKey struct{}
	testKey    struct{}
)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			sandbox := harness.New(t)
			env.Vars = append(env.Vars, sandbox.Env...)
			env.Values[sandboxKey{}], env.Values[testKey{}] = sandbox, t
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dev":     command(0, dev),
			"exits":   command(2, exits),
			"capture": command(1, capture),
			"await":   command(2, await),
		},
	})
}

func command(fewestArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < fewestArgs {
			ts.Fatalf("this command cannot be negated, and takes at least %d arguments", fewestArgs)
		}
		run(ts, args)
	}
}

func dev(ts *testscript.TestScript, flags []string) {
	sandbox := ts.Value(sandboxKey{}).(*harness.Sandbox)
	cmd := sandbox.Command(slices.Concat([]string{
		"dev", "--data", sandbox.Path("dev"), "--listen", "127.0.0.1:0", "--vcores", "4", "--memory", "16Gi",
	}, flags)...)
	cmd.Dir = ts.MkAbs(".")
	sandbox.Launch(cmd).AwaitOutput(harness.URLPattern)
	await(ts, []string{`"reported": true`, "bobbin", "nodes", "--json"})
}

func exits(ts *testscript.TestScript, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

func capture(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func await(ts *testscript.TestScript, args []string) {
	wanted, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	harness.Await(ts.Value(testKey{}).(testing.TB), strings.Join(args, " "), func() bool {
		_ = ts.Exec(args[1], args[2:]...) // only the output counts
		return wanted.MatchString(ts.ReadFile("stdout"))
	})
}
