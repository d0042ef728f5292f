package ids_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/ids"
)

func TestTextFormsAreYARNs(t *testing.T) {
	app := ids.App{Epoch: 1767225600000, Seq: 12}
	attempt := ids.Attempt{App: app, Number: 2}
	require.Equal(t, "application_1767225600000_0012", app.String())
	require.Equal(t, "appattempt_1767225600000_0012_000002", attempt.String())
	require.Equal(t, "container_1767225600000_0012_02_000005", ids.Container{Attempt: attempt, Seq: 5}.String())
	require.Equal(t, "container_e17_1767225600000_0012_02_000005", ids.Container{Attempt: attempt, Epoch: 17, Seq: 5}.String())
}

func TestMalformedIDsAreRefused(t *testing.T) {
	for _, text := range []string{"", "application_1", "application_1_2_3", "application_1_-2", "application_1_2_", "job_1_2"} {
		_, err := ids.ParseApp(text)
		require.ErrorContains(t, err, "is not an application id", text)
	}
}

func FuzzParsedIDsSurviveARoundTrip(f *testing.F) {
	f.Add("application_1767225600000_0001")
	f.Add("appattempt_1_2_3")
	f.Add("container_e17_1767225600000_0012_02_000005")
	f.Fuzz(func(t *testing.T, text string) {
		roundTrip(t, text, ids.ParseApp)
		roundTrip(t, text, ids.ParseAttempt)
		roundTrip(t, text, ids.ParseContainer)
	})
}

func roundTrip[ID interface{ String() string }](t *testing.T, text string, parse func(string) (ID, error)) {
	if id, err := parse(text); err == nil {
		again, err := parse(id.String())
		require.NoError(t, err)
		require.Equal(t, id, again)
	}
}
