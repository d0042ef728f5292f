package yarnconf_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-cluster/bobbin/cmd/bobbin/yarnconf"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// filesOf reads files that are separated by a line of ==. Each is XML, or lines of KEY=VALUE in
// which ~ stands for the capacity scheduler's prefix and a quoted value keeps its spaces.
func filesOf(text string) (files []yarnconf.File) {
	for i, content := range strings.Split(text, "\n==\n") {
		if !strings.HasPrefix(content, "<") {
			var xml strings.Builder
			for line := range strings.SplitSeq(strings.ReplaceAll(content, "~", "yarn.scheduler.capacity."), "\n") {
				key, value, _ := strings.Cut(line, "=")
				fmt.Fprintf(&xml, "<property><name>%s</name><value>%s</value></property>\n", key, strings.Trim(value, "'"))
			}
			content = "<configuration>" + xml.String() + "</configuration>"
		}
		files = append(files, yarnconf.File{Name: fmt.Sprintf("%d.xml", i+1), Content: []byte(content)})
	}
	return files
}

func describe(result yarnconf.Result) string {
	var text strings.Builder
	text.WriteString(result.YAML)
	for _, note := range result.Notes {
		fmt.Fprintf(&text, "# %s: %s\n", strings.ReplaceAll(strings.Join(note.Subjects, ", "), "yarn.scheduler.capacity.", "~"), note.Reason)
	}
	return text.String()
}

// TestCases shows whole results, less the lines that every import under that scheduler has.
func TestCases(t *testing.T) {
	usual := ""
	datadriven.Walk(t, "testdata/cases", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			files := filesOf(d.Input)
			result, err := yarnconf.Import(files)
			if err != nil {
				assert.True(t, refusal.Invalid.Is(err))
				return err.Error()
			}
			slices.Reverse(files)
			reversed, err := yarnconf.Import(files)
			require.NoError(t, err)
			assert.Equal(t, result, reversed)
			if d.Cmd == "usual" {
				usual = describe(result)
				return usual
			}
			return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(describe(result))), func(line string) bool {
				isSetting := strings.HasPrefix(line, "  ") && !strings.HasPrefix(line, "  m") && !strings.HasPrefix(line, "  i") || strings.HasSuffix(line, ":\n")
				return !isSetting && strings.Contains("\n"+usual, "\n"+line)
			}), "")
		})
	})
}

func TestAnEmptySiteFileCountsAsGiven(t *testing.T) {
	capacity := filesOf("~root.queues=a\n~root.a.capacity=100\n~root.a.acl_submit_applications=ann")[0]
	for name, isSite := range map[string]bool{"conf/yarn-site.xml": true, "conf/resource-types.xml": false} {
		result, err := yarnconf.Import([]yarnconf.File{capacity, {Name: name, Content: []byte("<configuration/>")}})
		require.NoError(t, err)
		assert.Equal(t, !isSite, strings.Contains(describe(result), "yarn-site.xml: was not given"), name)
		assert.Equal(t, isSite, strings.Contains(describe(result), "YARN did not enforce them"), name)
	}
}

func TestResourceStrings(t *testing.T) {
	for text, want := range map[string]string{
		"1024 mb, 2 vcores":               "{memory: 1Gi, vcores: 2}",
		"2VCORES,1536.9MB":                "{memory: 1536Mi, vcores: 2}",
		"\n 1024 mb 2 vcores\n":           "{memory: 1Gi, vcores: 2}",
		"50.5 %":                          "50.5%",
		"60% CPU, 40 % memory":            "{memory: 40%, vcores: 60%}",
		"vcores = 2, memory-mb = 2048":    "{memory: 2Gi, vcores: 2}",
		"yarn.io/gpu=1":                   "{gpu: 1}",
		"memory-mb=40%, vcores=100%":      "{memory: 40%}",
		"memory-mb=2Gi, vcores=1, fpga=3": "{memory: 2Gi, vcores: 1, fpga: 3}",
	} {
		result, err := yarnconf.Import(filesOf(`<allocations><queue name="a"><maxResources>` + text + `</maxResources></queue></allocations>`))
		require.NoError(t, err, text)
		assert.Contains(t, result.YAML, " max: "+want+"\n", text)
	}
	for _, text := range []string{"", "1024", "1024 mb", "-1 mb, 1 vcores", "50% memory, 2 vcores", "memory-mb=50%, vcores=2", "vcores=two", "vcores=2w"} {
		_, err := yarnconf.Import(filesOf(`<allocations><queue name="a"><maxResources>` + text + `</maxResources></queue></allocations>`))
		assert.ErrorContains(t, err, "1.xml:1 <maxResources>: ", text)
	}
}

func TestDeclaredEncodings(t *testing.T) {
	for label, c := range map[string]struct {
		encoding encoding.Encoding
		queue    string
	}{
		"UTF-8":      {unicode.UTF8BOM, "données"},
		"ISO-8859-1": {charmap.ISO8859_1, "données"},
		"Shift_JIS":  {japanese.ShiftJIS, "分析"},
		"UTF-16":     {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "données"},
		"utf-16":     {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "分析"},
	} {
		content, err := c.encoding.NewEncoder().Bytes(fmt.Appendf(nil, "<?xml version='1.0' encoding='%s'?>\r\n<allocations><queue name='%s'/></allocations>", label, c.queue))
		require.NoError(t, err)
		result, err := yarnconf.Import([]yarnconf.File{{Name: "fair.xml", Content: content}})
		require.NoError(t, err, label)
		assert.Contains(t, result.YAML, "name: "+c.queue+"\n", label)
	}
}

func TestNothingElseIsRead(t *testing.T) {
	const hidden = `<queue name="hidden"/>`
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the importer fetched a URL") }))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "hidden.xml")
	require.NoError(t, os.WriteFile(path, []byte(hidden), 0o600))
	for _, source := range []string{"file://" + path, server.URL} {
		_, err := yarnconf.Import(filesOf(`<!DOCTYPE allocations [<!ENTITY e SYSTEM "` + source + `">]><allocations>&e;</allocations>`))
		require.ErrorContains(t, err, "entities are never read")

		result, err := yarnconf.Import(filesOf(`<!DOCTYPE allocations SYSTEM "` + source + `">
			<allocations xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="` + source + `"/></allocations>`))
		require.NoError(t, err)
		assert.NotContains(t, result.YAML, "hidden")
		assert.Contains(t, describe(result), "1.xml:2 <include>: included files are never read")
	}
}

func TestLimits(t *testing.T) {
	var many strings.Builder
	for i := range config.MaxQueues + 1 {
		fmt.Fprintf(&many, `<queue name="q%d"/>`, i)
	}
	for text, want := range map[string]string{
		"<" + strings.Repeat(" ", yarnconf.MaxBytes):       "above the limit of 16 MiB",
		"<allocations>" + strings.Repeat("<queue>", 1000):  "nest more than 64 deep",
		"<allocations>" + many.String() + "</allocations>": "more than 10000 queues",
		"~root.queues=${a}\na=${b}${b}\nb=${a}${a}":        "refer to themselves",
	} {
		_, err := yarnconf.Import(filesOf(text))
		assert.ErrorContains(t, err, want)
	}
}

// FuzzImport checks that any input gives a refusal or a configuration that the scheduler can run.
func FuzzImport(f *testing.F) {
	paths, err := filepath.Glob("testdata/cases/*")
	require.NoError(f, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		for block := range strings.SplitSeq(string(content), "\nimport\n") {
			input, _, _ := strings.Cut(block, "\n----")
			f.Add(input)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := yarnconf.Import(filesOf(text))
		if err != nil {
			require.True(t, refusal.Invalid.Is(err))
			return
		}
		preview(t, result, resource.FromCounts(32<<10, 32, nil))
	})
}

func preview(t *testing.T, result yarnconf.Result, total resource.Amounts) []scheduler.QueueStatus {
	cfg, err := config.Parse(result.YAML)
	require.NoError(t, err)
	queues, err := scheduler.Preview(cfg, total)
	require.NoError(t, err)
	return queues
}

func TestAUserMayRunMoreThanTheDefault(t *testing.T) {
	result, err := yarnconf.Import(filesOf(`<allocations>
		<userMaxAppsDefault>1</userMaxAppsDefault><user name="ci"><maxRunningApps>2</maxRunningApps></user></allocations>`))
	require.NoError(t, err)
	cfg, err := config.Parse(result.YAML)
	require.NoError(t, err)
	s, err := scheduler.New(cfg)
	require.NoError(t, err)
	for _, user := range []string{"ci", "ci", "ci", "web", "web"} {
		app, err := s.Admit(scheduler.AppSpec{User: user})
		require.NoError(t, err)
		s.Activate(app)
	}
	s.Schedule()
	running := map[string]int{}
	for _, q := range s.Queues() {
		running[q.Path] = q.RunningApps
	}
	assert.Equal(t, map[string]int{"root": 3, "root.default": 0, "root.ci": 2, "root.web": 1}, running)
}

// TestSlipsAreNamedWithTheirLine takes a refusal or a note: either tells the user.
func TestSlipsAreNamedWithTheirLine(t *testing.T) {
	const leaf = "~root.queues=a\n~root.a.capacity=100\n"
	inQueue := func(elements string) string {
		return "<allocations>\n<queue name='a'>" + elements + "</queue></allocations>"
	}
	property := func(fields string) string {
		return leaf + "a=b\n==\n<configuration>\n<property><name>k</name>" + fields + "</property></configuration>"
	}
	for text, want := range map[string]string{
		inQueue("<maxResources>1,048,576 mb, 4 vcores</maxResources>"): `1.xml:2 <maxResources>: "1,048,576" is not one number to YARN: did you mean 1048576?`,
		inQueue("<maxResources>20 480 mb, 4 vcores</maxResources>"):    "did you mean 20480?",
		inQueue("<maxResources>12,5% memory, 4% cpu</maxResources>"):   "did you mean 12.5?",
		inQueue("<maxResources>memory-mb=8'192</maxResources>"):        "did you mean 8192?",
		inQueue("<maxResources>9 mb, 4 vcores, 2 gpus</maxResources>"): `1.xml:2 <maxResources>: "2 gpus" is left out`,
		inQueue("<weight>0,125</weight>"):                              "did you mean 0.125?",
		inQueue("<maxRunningApps>-1</maxRunningApps>"):                 "1.xml:2 <maxRunningApps>: lets no application run",
		inQueue("<aclSubmitApps>\u00a0staff</aclSubmitApps>"):          "1.xml:2 <aclSubmitApps>: has a no-break space (U+00A0)",
		inQueue("<aclSubmitApps>ann, bob</aclSubmitApps>"):             "1.xml:2 <aclSubmitApps>: is read as in YARN, where the first space",
		leaf + "~root.a.acl_submit_applications=ann bob eve":           "1.xml:3 ~root.a.acl_submit_applications: is read as in YARN",
		leaf + "~root.a.maximum-applications=2,000":                    `1.xml:3 yarn.scheduler.capacity.root.a.maximum-applications: "2,000"`,
		leaf + "~root.a.minimum-user-limit-percent=0":                  "1.xml:3 ~root.a.minimum-user-limit-percent: lets nobody submit to root.a",
		leaf + "~root.a.user-limit-factor=0":                           "1.xml:3 ~root.a.user-limit-factor: lets nobody submit to root.a",
		leaf + "~queue-mappings=u:ann\u200b:a":                         `the files translate to "- users: [ann\u200b]"`,
		property("<vaule>1</vaule>"):                                   "2.xml:2 k: has no value, so YARN ignored it and it is left out: did you mean <value> for <vaule>?",
		property("1"):                                                  "2.xml:2 k: has no value",
	} {
		result, err := yarnconf.Import(filesOf(text))
		assert.Contains(t, fmt.Sprint(describe(result), err), want, text)
	}
}

func TestASettingWithNoEffectGetsANoteAndChangesNothing(t *testing.T) {
	const tree = "~root.queues=a\n~root.a.capacity=100\n~root.a.queues=b\n~root.a.b.capacity=100"
	for _, c := range []struct{ before, setting, after string }{
		{tree, "\n~root.a.ordering-policy=fair", ""},
		{tree, "\n~root.a.b.ordering-policy=priority-utilization", ""},
		{"<allocations><queue name='a'><queue name='b'/>", "<maxAMShare>0.2</maxAMShare>", "</queue></allocations>"},
		{"<allocations><queue name='default'/><queuePlacementPolicy><rule name='specified'/><rule name='user'/>", "<rule name='default'/>", "</queuePlacementPolicy></allocations>"},
	} {
		without, err := yarnconf.Import(filesOf(c.before + c.after))
		require.NoError(t, err)
		with, err := yarnconf.Import(filesOf(c.before + c.setting + c.after))
		require.NoError(t, err, c.setting)
		assert.Equal(t, without.YAML, with.YAML)
		assert.Contains(t, describe(with), "no effect", c.setting)
	}
}
