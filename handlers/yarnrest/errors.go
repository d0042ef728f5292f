package yarnrest

import (
	"net/http"
	"path"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// refuse answers a failed call as YARN would.
func refuse(w http.ResponseWriter, problem api.Problem) {
	status, class := problem.Status, "org.apache.hadoop.yarn.webapp.BadRequestException"
	switch status {
	case http.StatusForbidden:
		http.Error(w, problem.Detail, status)
		return
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Basic realm="Bobbin: the password is your token", charset="UTF-8"`)
		class = "org.apache.hadoop.security.authorize.AuthorizationException"
	case http.StatusNotFound:
		class = "org.apache.hadoop.yarn.webapp.NotFoundException"
	case http.StatusConflict, http.StatusRequestEntityTooLarge:
		status = http.StatusBadRequest
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
		class = "org.apache.hadoop.ipc.RetriableException"
	case http.StatusInternalServerError:
		class = "org.apache.hadoop.yarn.exceptions.YarnRuntimeException"
	}
	writeJSON(w, status, object{"RemoteException": object{
		"exception": strings.TrimPrefix(path.Ext(class), "."), "message": problem.Detail, "javaClassName": class,
	}})
}
