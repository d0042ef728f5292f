package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Role is a kind of token.
type Role string

// The roles.
const (
	Admin   Role = "admin"
	User    Role = "user"
	Monitor Role = "monitor" // may only read metrics and events
	Join    Role = "join"    // may only add nodes
	Node    Role = "node"    // one registration of one node
	Master  Role = "master"  // one attempt of one application
)

// grants says which roles may do which operations. The contract's x-roles say the same, and a test holds them to it.
var grants = []struct {
	roles      []Role
	operations []string
}{
	{[]Role{Admin, Monitor}, []string{"getMetrics"}},
	{[]Role{Admin}, []string{
		"getProfile", "preemptContainer", "removeNode", "drainNode", "resumeNode", "getConfig", "applyConfig", "previewConfig",
		"getBackup", "getFullBackup", "createToken", "rotateKey", "listAudit", "addServer", "removeServer", "transferLeadership",
	}},
	{[]Role{Admin, User, Monitor}, []string{"streamEvents"}},
	{[]Role{Admin, User}, []string{
		"submitApp", "listApps", "reserveAppId", "getApp", "updateApp", "killApp", "explainApp", "renewLease", "getSubmission",
		"killTask", "checkAsk", "getNode", "listNodeContainers", "getOutput", "listLogs", "getLog", "getCluster", "getUsage",
		"listQueues", "getActivities", "recordActivities", "getRecording", "listTokens", "revokeToken", "createSignInLink",
		"listServers", "openStream", "discardResults", "discardUploads", "measureContainer",
	}},
	{[]Role{Admin, User, Master}, []string{
		"listContainers", "getContainer", "listNodes", "uploadFile", "uploadFilePiece", "touchFile", "downloadTaskResults",
		"downloadResults", "getTasks",
	}},
	{[]Role{Master}, []string{"registerMaster", "allocate", "streamAllocations", "finishMaster", "startContainer", "stopContainer"}},
	{[]Role{Join, Node}, []string{"registerNode"}},
	{[]Role{Node}, []string{"heartbeat", "streamHeartbeats", "pushOutput", "uploadResults", "uploadResultsPiece", "answerStream"}},
	{[]Role{Admin, User, Master, Node}, []string{"downloadFile"}},
}

var rolesOf = func() map[string][]Role {
	index := map[string][]Role{}
	for _, grant := range grants {
		for _, operation := range grant.operations {
			index[operation] = grant.roles
		}
	}
	return index
}()

// Caller is who asks for an operation.
type Caller struct {
	Role    Role
	TokenID string      // of an admin, user, monitor or join token
	User    string      // an admin or a user; for a master, its application's owner
	Groups  []string    // of an admin or a user
	Node    string      // of a node
	Session int64       // of a node
	Attempt ids.Attempt // of a master
}

// Self is the server, acting for itself. It has no name, so nothing that it does is audited.
var Self = &Caller{Role: Admin}

// Authorize refuses a caller whose role may not do the operation. The refusal calls the operation by the given name.
func (c *Caller) Authorize(operation, name string) error {
	roles := rolesOf[operation]
	if slices.Contains(roles, c.Role) {
		return nil
	}
	wanted := strings.ReplaceAll(strings.Trim(fmt.Sprint(roles), "[]"), " ", " or ")
	return refusal.Forbidden.New("wrong_role", "%s needs a token with the role %s, and this one has the role %s", name, wanted, c.Role)
}

func (c *Caller) may(operation string) error { return c.Authorize(operation, operation) }

func (c *Caller) person() record.Caller {
	return record.Caller{User: c.User, Groups: c.Groups, Admin: c.Role == Admin}
}

// asNode returns the calling node, which must be the one that the call names.
func (c *Caller) asNode(operation, name string) (protocol.NodeSession, error) {
	err := c.may(operation)
	if err == nil && c.Node != name {
		err = refusal.Forbidden.New("foreign_node", "the token is for node %s, and not for %s", c.Node, name)
	}
	return protocol.NodeSession{Name: c.Node, Session: c.Session}, err
}

// mayStill is may for what a master does for its owner, which lasts only as long as its attempt.
func (s *Service) mayStill(ctx context.Context, by *Caller, operation string) error {
	if by.Role != Master {
		return by.may(operation)
	}
	_, err := call(ctx, s, by, operation, func(state *cluster.State) (string, error) { return state.Owner(by.Attempt) })
	return err
}

// visibleApp reads an application. A person may read any, and a master only its own.
func (s *Service) visibleApp(ctx context.Context, by *Caller, operation string, id ids.App) (record.App, error) {
	if err := s.mayStill(ctx, by, operation); err != nil {
		return record.App{}, err
	}
	if by.Role == Master && by.Attempt.App != id {
		return record.App{}, refusal.Forbidden.New("foreign_app", "the token is for the master of %s, and not of %s", by.Attempt.App, id)
	}
	return s.Engine.History().App(id)
}

// privateApp reads an application for its owner, its master or an administrator, and refuses anyone else.
func (s *Service) privateApp(ctx context.Context, by *Caller, operation string, id ids.App) (record.App, error) {
	app, err := s.visibleApp(ctx, by, operation, id)
	if err == nil && !by.person().Sees(&app) {
		err = refusal.Forbidden.New("not_owner", "%s belongs to %s: only its owner and administrators can see its commands and output", id, app.User)
	}
	return app, err
}
