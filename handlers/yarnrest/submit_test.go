package yarnrest_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/test/bobbintest"
)

func TestSampleSubmissionsAreRefusedByNameAndThenTaken(t *testing.T) {
	files := samples(t, "submit")
	analyst := as(t, bobbintest.New(t), api.TokenRoleUser, "analyst")
	for _, text := range files {
		text = regexp.MustCompile(`application_\d+_\d+`).ReplaceAllString(text, analyst.newID())
		refused := analyst.do(http.MethodPost, "/apps", text)
		refused.refuses(http.StatusBadRequest, "local-resources", "hdfs://", "AppMaster.jar")

		// One refusal names every field that has to go.
		body := reply{t: t, text: text}.at("").(map[string]any)
		delete(body["am-container-spec"].(map[string]any), "local-resources")
		for _, named := range regexp.MustCompile(`; ([\w-]+) is not supported`).FindAllStringSubmatch("; "+refused.at("RemoteException.message").(string), -1) {
			delete(body, named[1])
		}
		mended, err := json.Marshal(body)
		require.NoError(t, err)
		analyst.do(http.MethodPost, "/apps", string(mended)).is(http.StatusAccepted)
	}
}
