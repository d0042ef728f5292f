package yarnrest_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/test/bobbintest"
)

const queues = `queues:
  - {name: default, guarantee: 25%, max: 50%, userMax: 50%, maxApps: 7}
  - {name: dev, guarantee: 75%, queues: [{name: eng, guarantee: 50%}, {name: science, guarantee: 50%}]}`

// busy returns a cluster with one node of 8 GiB and 4 cores, on which one application holds 1 GiB and a core.
func busy(t *testing.T, scheduler string) (c *bobbintest.Cluster, analyst caller, app string) {
	c = bobbintest.New(t, "scheduler: "+scheduler, queues)
	c.AddPretendNode(api.NodeRegistration{})
	analyst = as(t, c, api.TokenRoleUser, "analyst")
	app = analyst.submit("")
	await(t, func() bool { return analyst.get("/apps/"+app+"/state").at("state") == "RUNNING" })
	return c, analyst, app
}

func TestTheClusterAsDashboardsReadIt(t *testing.T) {
	c, analyst, app := busy(t, "fifo")
	analyst.get("/metrics").has("clusterMetrics", `{"appsSubmitted": 1, "appsRunning": 1, "appsKilled": 0, "totalMB": 8192, "allocatedMB": 1024,
		"availableMB": 7168, "availableVirtualCores": 3, "containersAllocated": 1, "activeNodes": 1, "lostNodes": 0}`)
	analyst.get("/scheduler").has("scheduler.schedulerInfo", `{"type": "fifoScheduler", "usedCapacity": 0.25, "availNodeCapacity": 7168, "numNodes": 1}`)
	analyst.get("/nodes/node-1").has("node", `{"state": "RUNNING", "rack": "/default-rack", "usedMemoryMB": 1024, "availableVirtualCores": 3}`)
	analyst.get("/apps/"+app).has("app", `{"name": "N/A", "queue": "root.default", "applicationType": "YARN", "finalStatus": "UNDEFINED",
		"allocatedMB": 1024, "runningContainers": 1, "queueUsagePercentage": 100, "clusterUsagePercentage": 25, "finishedTime": 0}`)

	attempt := analyst.get("/apps/"+app+"/appattempts").has("appAttempts.appAttempt.0", `{"id": 1, "nodeId": "node-1"}`)
	containers := fmt.Sprintf("/apps/%s/appattempts/%s/containers/", app, attempt.at("appAttempts.appAttempt.0.appAttemptId"))
	own := attempt.column("appAttempts.appAttempt", "containerId")
	require.Equal(t, own, analyst.get(containers).column("containers.container", "containerId"))
	analyst.get(containers+own[0]).has("container", `{"containerState": "RUNNING", "allocatedMB": 1024}`)

	kill := func() reply { return analyst.do(http.MethodPut, "/apps/"+app+"/state", `{"state": "KILLED"}`) }
	kill().is(http.StatusAccepted)
	c.AwaitSettled(app)
	kill().is(http.StatusOK)
	c.LoseNode("node-1")
	analyst.get("/apps/"+app).has("app", `{"state": "KILLED", "allocatedMB": -1, "trackingUI": "History"}`)
	analyst.get("/metrics").has("clusterMetrics", `{"appsRunning": 0, "appsKilled": 1, "totalMB": 0, "activeNodes": 0, "totalNodes": 1}`)
	require.Empty(t, analyst.get("/nodes?states=running").at("nodes.node"))
	require.Len(t, analyst.get("/nodes?states=LOST,SHUTDOWN").at("nodes.node"), 1)
	for _, path := range []string{"/nodes/none", "/apps/application_1_0001", "/apps/" + app + "/appattempts/2"} {
		analyst.do(http.MethodGet, path, "").refuses(http.StatusNotFound)
	}
}

func TestTheCapacitySchedulersShape(t *testing.T) {
	_, analyst, _ := busy(t, "capacity")
	const root = "scheduler.schedulerInfo"
	analyst.get("/scheduler").
		has(root, `{"type": "capacityScheduler", "queueName": "root", "capacity": 100, "usedCapacity": 25}`).
		has(root+".queues.queue.0", `{"queueName": "default", "capacity": 25, "maxCapacity": 50, "usedCapacity": 100,
			"absoluteUsedCapacity": 25, "maxApplications": 7, "userLimitFactor": 1, "numActiveApplications": 1}`).
		has(root+".queues.queue.0.users.user.0", `{"username": "analyst", "resourcesUsed": {"memory": 1024, "vCores": 1}}`).
		has(root+".queues.queue.1.queues.queue.0", `{"queuePath": "root.dev.eng", "capacity": 50, "absoluteCapacity": 37.5, "userLimitFactor": -1}`)
}

func TestTheFairSchedulersShape(t *testing.T) {
	_, analyst, _ := busy(t, "fair")
	const root = "scheduler.schedulerInfo.rootQueue"
	analyst.get("/scheduler").
		has(root, `{"queueName": "root", "schedulingPolicy": "DRF", "clusterResources": {"memory": 8192, "vCores": 4}}`).
		has(root+".childQueues.queue.0", `{"type": "fairSchedulerLeafQueueInfo", "queueName": "root.default", "numActiveApps": 1,
			"minResources": {"memory": 2048, "vCores": 1}, "maxResources": {"memory": 4096, "vCores": 2}}`)
}

func TestFiltersAndStatistics(t *testing.T) {
	c := bobbintest.New(t, queues)
	analyst, ci := as(t, c, api.TokenRoleUser, "analyst"), as(t, c, api.TokenRoleUser, "ci")
	first := analyst.submit(`"application-name": "first", "application-type": "Spark", "application-tags": {"tag": ["Nightly", "etl"]},`)
	killed := analyst.submit(`"application-name": "killed", "queue": "eng",`)
	ci.submit(`"application-name": "last", "queue": "root.dev.science",`)
	analyst.do(http.MethodPut, "/apps/"+killed+"/state", `{"state": "killed"}`).is(http.StatusOK)
	started := int64(analyst.get("/apps/" + first).at("app.startedTime").(float64))

	for query, want := range map[string]string{
		"":                                       "last first killed",
		"limit=1":                                "last",
		"limit=3&deSelects=resourceRequests":     "last first killed",
		"states=accepted,RUNNING":                "last first",
		"state=KILLED&states=NEW":                "killed",
		"finalStatus=KILLED":                     "killed",
		"user=ci":                                "last",
		"queue=dev":                              "last killed",
		"name=first":                             "first",
		"applicationTypes=SPARK,tez":             "first",
		"applicationTags=nightly":                "first",
		"finishedTimeBegin=1":                    "killed",
		fmt.Sprint("startedTimeEnd=", started-1): "",
		fmt.Sprint("startedTimeBegin=", started): "last first killed",
	} {
		assert.Equal(t, strings.Fields(want), ci.get("/apps?"+query).column("apps.app", "name"), query)
	}
	for query, want := range map[string]string{
		"/apps?states=RUNING": `"RUNNING"`, "/apps?limit=0": "limit", "/apps?startedTimeBegin=2&startedTimeEnd=1": "before",
		"/apps/job_1_1": "application id", "/appstatistics?applicationTypes=a,b": "one type",
	} {
		ci.do(http.MethodGet, query, "").refuses(http.StatusBadRequest, want)
	}
	require.Equal(t, strings.Fields("0 0 0 2 0 0 0 1"), ci.get("/appstatistics").column("appStatInfo.statItem", "count"))
	require.JSONEq(t, `{"appStatInfo": {"statItem": [{"state": "ACCEPTED", "type": "spark", "count": 1}]}}`,
		ci.get("/appstatistics?states=accepted&applicationTypes=Spark").text)
}

func TestRepliesHaveTheSamplesFields(t *testing.T) {
	files := samples(t, "responses")
	_, analyst, app := busy(t, "capacity")
	for _, sample := range []struct{ file, method, call, path string }{
		{"knox-cluster-info.json", http.MethodGet, "/info", "clusterInfo"},
		{"knox-cluster-metrics.json", http.MethodGet, "/metrics", "clusterMetrics"},
		{"knox-apps.json", http.MethodGet, "/apps", "apps.app.0"},
		{"knox-appattempts.json", http.MethodGet, "/apps/" + app + "/appattempts", "appAttempts.appAttempt.0"},
		{"knox-nodes.json", http.MethodGet, "/nodes", "nodes.node.0"},
		{"knox-new-application.json", http.MethodPost, "/apps/new-application", ""},
	} {
		ours := analyst.do(sample.method, sample.call, "").at(sample.path).(map[string]any)
		for name, value := range (reply{t: t, text: files[sample.file]}).at(sample.path).(map[string]any) {
			assert.IsType(t, value, ours[name], "%s in %s", name, sample.file)
		}
	}

	// Hadoop says far more of a queue. These are the fields that say how large and how busy it is.
	ofRoot := strings.Fields("type queueName queuePath capacity usedCapacity maxCapacity queues capacities")
	ofLeaf := strings.Fields(`type queueName queuePath state capacity usedCapacity maxCapacity absoluteCapacity absoluteMaxCapacity
		absoluteUsedCapacity numApplications numActiveApplications numPendingApplications numContainers allocatedContainers pendingContainers
		reservedContainers resourcesUsed maxApplications maxApplicationsPerUser userLimit userLimitFactor users capacities preemptionDisabled`)
	ours := analyst.get("/scheduler")
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for path, names := range map[string][]string{"scheduler.schedulerInfo": ofRoot, "scheduler.schedulerInfo.queues.queue.0": ofLeaf} {
			if strings.HasPrefix(file, "hadoop-scheduler-") {
				theirs := reply{t: t, text: files[file]}.at(path).(map[string]any)
				for _, name := range names {
					require.Contains(t, theirs, name)
					assert.IsType(t, theirs[name], ours.at(path+"."+name), "%s in %s", name, file)
				}
			}
		}
	}
}
