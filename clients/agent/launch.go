package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	gpuVariable = "CUDA_VISIBLE_DEVICES"
)

// prepare makes a container's directories, and works out what it is to run.
func (n *node) prepare(order api.StartOrder, dirs workspace.Dirs, owner account.Account) (task supervisor.Task, err error) {
	launch := order.Launch
	if len(launch.Command) == 0 {
		return task, errors.New("the launch has no command")
	}
	if err := collect.CheckPatterns(launch.Collect); err != nil {
		return task, err
	}
	command := spawn.Command{Dir: launch.Dir, OwnDir: dirs.Own, Account: owner}
	if command.Argv, err = n.expand(launch, dirs, owner); err != nil {
		return task, err
	}
	if command.Env, err = n.environment(order, dirs, owner); err != nil {
		return task, err
	}
	task = supervisor.Task{ID: order.ID, Command: command, Grace: n.config.StopGrace, Attached: order.Attached}
	task.Collect = collect.Choice{Patterns: launch.Collect, After: launch.CollectAfter}
	return task, n.makeDirs(dirs, owner, order.MasterToken)
}

func (n *node) expand(launch api.Launch, dirs workspace.Dirs, owner account.Account) (argv []string, err error) {
	uses := func(word string) bool {
		return slices.ContainsFunc(launch.Command, func(arg string) bool { return strings.Contains(arg, word) })
	}
	if launch.Literal || !uses(api.LogDirWord) && !uses(api.ExecutableWord) {
		return launch.Command, nil
	}
	executable := n.config.Executable
	if owner.Other && uses(api.ExecutableWord) {
		if n.executable == "" {
			if n.executable, err = n.root.Share(executable); err != nil {
				return nil, fmt.Errorf("copy bobbin to where %s can run it: %w", owner.Name, err)
			}
		}
		executable = n.executable
	}
	words := strings.NewReplacer(api.LogDirWord, dirs.Logs, api.ExecutableWord, executable)
	for _, arg := range launch.Command {
		argv = append(argv, words.Replace(arg))
	}
	return argv, nil
}

// environment holds nothing of the agent's own.
func (n *node) environment(order api.StartOrder, dirs workspace.Dirs, owner account.Account) ([]string, error) {
	env := map[string]string{"PATH": defaultPath, "HOME": cmp.Or(owner.Home, dirs.Own), "USER": owner.Name, "TMPDIR": dirs.Temp}
	maps.Copy(env, order.Launch.Env)
	// Masters commonly copy their own environment to their workers.
	for _, name := range []string{"PWD", "BOBBIN_URL", "BOBBIN_CA_FILE", "BOBBIN_MASTER_TOKEN_FILE"} {
		delete(env, name)
	}
	env["BOBBIN_APP_ID"], env["BOBBIN_ATTEMPT_ID"], env["BOBBIN_CONTAINER_ID"] = order.AppID, order.AttemptID, order.ID
	env["BOBBIN_NODE"], env["BOBBIN_SUBMIT_TIME"] = n.server.registration.Name, strconv.FormatInt(order.SubmittedAt.UnixMilli(), 10)
	env["BOBBIN_LOG_DIR"], env[supervisor.MarkerVariable] = dirs.Logs, dirs.Own
	env[gpuVariable] = strings.Join(order.Gpus, ",")
	if order.Task != nil {
		env["BOBBIN_TASK_INDEX"], env["BOBBIN_TASK_COUNT"] = strconv.Itoa(*order.Task), strconv.Itoa(order.TaskCount)
	}
	if order.MasterToken != "" {
		if err := n.publishCA(); err != nil {
			return nil, err
		}
		env["BOBBIN_URL"], env["BOBBIN_CA_FILE"], env["BOBBIN_MASTER_TOKEN_FILE"] = n.server.URL(), n.caFile, dirs.Token
	}
	entries := make([]string, 0, len(env))
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries, nil
}

func (n *node) publishCA() (err error) {
	if ca := n.server.CA(); ca != nil && n.caFile == "" {
		n.caFile, err = n.root.Publish("ca.pem", bytes.NewReader(ca), 0o644)
	}
	return err
}
