package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	defaultPath  = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	defaultUmask = 0o022
)

// taskOf works out what a container is to run. It may wait for a disk.
func (n *node) taskOf(order api.StartOrder, place *site, owner account.Account) (task supervisor.Task, err error) {
	launch, dirs := order.Launch, place.root.Dirs(order.ID)
	if len(launch.Command) == 0 {
		return task, errors.New("the launch has no command")
	}
	settings := &spawn.Settings{Umask: *cmp.Or(launch.Umask, new(defaultUmask)), Limits: launch.Rlimits}
	if err := cmp.Or(collect.CheckPatterns(launch.Collect), settings.Limits.Check()); err != nil {
		return task, err
	}
	command := spawn.Command{Dir: launch.Dir, OwnDir: dirs.Own, Account: owner, Settings: settings, Job: order.AppID}
	command.Stdin, command.Terminal = launch.Stdin, launch.Terminal
	if order.MasterToken != "" { // or what its tasks leave in /dev/shm would last as long as it does
		command.Job = order.ID
	}
	if command.Argv, err = n.expand(launch, place, dirs, owner); err != nil {
		return task, err
	}
	if command.Env, err = n.environment(order, place, dirs, owner); err != nil {
		return task, err
	}
	task = supervisor.Task{
		ID: order.ID, User: order.User, Dirs: dirs.All(), Command: command,
		Grace: cmp.Or(time.Duration(launch.GraceMs)*time.Millisecond, n.config.StopGrace), Linger: n.config.Linger, Attached: order.Attached,
		MaxUnattended: time.Duration(launch.MaxUnattendedMs) * time.Millisecond, Denied: n.deniedDevices(order.Gpus),
		Collect: collect.Choice{Patterns: launch.Collect, After: launch.CollectAfter, KeepNew: launch.KeepNewFiles}, Notice: launch.StopNotice,
	}
	if launch.PinCores {
		task.PinnedCores = int(order.Resources.Vcores)
	}
	return task, nil
}

func (n *node) expand(launch api.Launch, place *site, dirs workspace.Dirs, owner account.Account) (argv []string, err error) {
	uses := func(word string) bool {
		return slices.ContainsFunc(launch.Command, func(arg string) bool { return strings.Contains(arg, word) })
	}
	if launch.Literal || !uses(api.LogDirWord) && !uses(api.ExecutableWord) {
		return launch.Command, nil
	}
	executable := n.config.Executable
	if owner.Other && uses(api.ExecutableWord) {
		if executable, err = place.shareExecutable(executable); err != nil {
			return nil, fmt.Errorf("copy bobbin to where %s can run it: %w", owner.Name, err)
		}
	}
	words := strings.NewReplacer(api.LogDirWord, dirs.Logs, api.ExecutableWord, executable)
	for _, arg := range launch.Command {
		argv = append(argv, words.Replace(arg))
	}
	return argv, nil
}

// environment holds nothing of the agent's own.
func (n *node) environment(order api.StartOrder, place *site, dirs workspace.Dirs, owner account.Account) ([]string, error) {
	env := map[string]string{"PATH": defaultPath, "HOME": cmp.Or(owner.Home, dirs.Own), "USER": owner.Name, "TMPDIR": place.root.ShortTemp(dirs)}
	if image := order.Launch.Image; image != nil {
		maps.Copy(env, image.Env)
		env["HOME"], env["USER"], env["TMPDIR"] = dirs.Temp, owner.Name, "/tmp" // the image's own are read-only
	}
	maps.Copy(env, order.Launch.Env)
	// Masters commonly copy their own environment to their workers.
	for _, name := range []string{"PWD", "BOBBIN_URL", "BOBBIN_CA_FILE", "BOBBIN_MASTER_TOKEN_FILE"} {
		delete(env, name)
	}
	env["BOBBIN_APP_ID"], env["BOBBIN_ATTEMPT_ID"], env["BOBBIN_CONTAINER_ID"] = order.AppID, order.AttemptID, order.ID
	env["BOBBIN_NODE"], env["BOBBIN_SUBMIT_TIME"] = n.server.registration.Name, strconv.FormatInt(order.SubmittedAt.UnixMilli(), 10)
	env["BOBBIN_NODE_ADDRESS"] = cmp.Or(n.server.registration.Address, n.server.registration.Name)
	env["BOBBIN_LOG_DIR"], env[supervisor.MarkerVariable] = dirs.Logs, dirs.Own
	addSize(env, order)
	env["CUDA_VISIBLE_DEVICES"] = strings.Join(order.Gpus, ",")
	if len(order.Gpus) > 0 {
		env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID" // CUDA then numbers the cards as nvidia-smi does
	}
	if order.Task != nil {
		env["BOBBIN_TASK_INDEX"], env["BOBBIN_TASK_COUNT"] = strconv.Itoa(*order.Task), strconv.Itoa(order.TaskCount)
	}
	if order.MasterToken != "" {
		caFile, err := place.publishCA(n.server.CA())
		if err != nil {
			return nil, err
		}
		env["BOBBIN_URL"], env["BOBBIN_CA_FILE"], env["BOBBIN_MASTER_TOKEN_FILE"] = n.server.URL(), caFile, dirs.Token
	}
	entries := make([]string, 0, len(env))
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries, nil
}
