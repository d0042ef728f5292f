package yarnrest

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	shell = "/bin/bash"
	// setupVariable carries the lines that come before the command. They hold parts
	// of the environment, which as arguments every account on the node could read.
	setupVariable = "YARN_LAUNCH_SETUP"

	// yarnVariables are those that YARN's containers have and that mean something here.
	yarnVariables = `export CONTAINER_ID="$BOBBIN_CONTAINER_ID" NM_HOST="$BOBBIN_NODE" LOG_DIRS="$BOBBIN_LOG_DIR"` +
		` LOCAL_DIRS="$TMPDIR" LOGNAME="$USER" APP_SUBMIT_TIME_ENV="$BOBBIN_SUBMIT_TIME"`

	namePattern = `[A-Za-z_][A-Za-z0-9_]*`
	yarnPattern = `<LOG_DIR>|\{\{` + namePattern + `\}\}`
)

var (
	shellName = pattern(`^` + namePattern + `$`)
	// A command's own $X is for the shell that runs it.
	commandReference = pattern(yarnPattern)
	valueReference   = pattern(yarnPattern + `|\$` + namePattern + `|\$\{` + namePattern + `(?::?-[\w./:,=+-]*)?\}|\\\$`)
)

// pattern compiles at first use, to keep the program's start quick.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func isShellName(name string) bool { return shellName().MatchString(name) }

func hasReferences(value string) bool { return valueReference().MatchString(value) }

// A script is what YARN's launch script would do, for a node to do through the shell.
type script struct {
	words     []string
	variables map[string]string
	files     []localFile
}

type localFile struct{ name, source string }

func (s *script) launch() api.Launch {
	env, setup, done := map[string]string{}, []string{"unset " + setupVariable, yarnVariables}, map[string]bool{}
	// set sets a variable after those that it refers to. One that refers to itself gets the node's value.
	var set func(name string)
	set = func(name string) {
		value, given := s.variables[name]
		if !given || done[name] {
			return
		}
		done[name] = true
		if value = withSeparators(value); hasReferences(value) {
			quoted := expanding(value, valueReference(), set)
			setup = append(setup, "export "+name+"="+quoted)
		} else {
			env[name] = value
		}
	}
	for _, file := range s.files {
		setup = append(setup, fmt.Sprintf("command -p mkdir -p -- %s && command -p cp -RL -- %s %s && command -p chmod u+x %[3]s || exit",
			quote(path.Dir(file.name)), quote(file.source), quote("./"+file.name)))
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		set(name)
	}
	env[setupVariable] = strings.Join(setup, "\n")
	command := expanding(withSeparators(strings.Join(s.words, " ")), commandReference(), func(string) {})
	return api.Launch{
		Command: []string{shell, "-c", fmt.Sprintf(`eval "$%s"; exec %s -c %s`, setupVariable, shell, command)},
		Env:     env, Literal: true,
	}
}

func withSeparators(text string) string { return strings.ReplaceAll(text, "<CPS>", ":") }

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// expanding quotes text as one word of the shell, in which only the references are expanded. It calls uses with their names.
func expanding(text string, references *regexp.Regexp, uses func(name string)) string {
	var word strings.Builder
	end := 0
	for _, at := range references.FindAllStringIndex(text, -1) {
		word.WriteString(quote(text[end:at[0]]))
		end = at[1]
		reference := text[at[0]:end]
		switch {
		case reference == "<LOG_DIR>":
			reference = "$BOBBIN_LOG_DIR"
		case reference[0] == '{':
			reference = "$" + strings.Trim(reference, "{}")
		}
		word.WriteString(`"` + reference + `"`)
		name := strings.Trim(reference, "${}")
		uses(name[:strings.IndexAny(name+"-", ":-")])
	}
	return word.String() + quote(text[end:])
}
