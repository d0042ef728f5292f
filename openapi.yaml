openapi: 3.0.3
info:
  title: Bobbin
  version: 0.1.0
  license: {name: Apache-2.0, url: "https://www.apache.org/licenses/LICENSE-2.0"}
  description: |
    Bobbin shares machines between batch applications. A user submits an application; its master
    asks for containers and decides what runs in them; an agent on each node runs the processes.

    **Roles.** Each operation lists in `x-roles` the kinds of token that may call it: `admin`, `user`,
    `monitor`, `join`, `node` or `master`. A token is good only for its own objects.

    **Durability.** No reply shows anything that is not yet on disk.

    **Repeats.** Allocate and heartbeat deliver numbered events. A reply carries a `cursor`; the next
    call confirms it in `ack`; whatever is unconfirmed is sent again, across restarts too. A call that
    went unanswered, or got 429 or 503, can be sent again as it was.

    **Limits.** A JSON body holds at most 16 MiB.
servers:
  - url: http://127.0.0.1:8088
security:
  - bearer: []
tags:
  - {name: applications, description: "Submit, watch and end applications."}
  - {name: masters, description: "What an application's master calls. Its token names the attempt."}
  - {name: nodes, description: "What agents call, and the care of nodes."}
  - {name: output, description: "Logs, uploaded files and results."}
  - {name: streams, description: "Terminals, commands and ports inside running containers."}
  - {name: cluster, description: "Queues, configuration and the server itself."}
  - {name: access, description: "Tokens, signing keys and the audit log."}

paths:
  /healthz:
    get:
      operationId: getHealth
      tags: [cluster]
      summary: Check that the server is up
      security: []
      responses:
        "200":
          description: The process is serving.
          content: {text/plain: {schema: {type: string, example: ok}}}
        default: {$ref: "#/components/responses/Refusal"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [cluster]
      summary: Check that the server can save and answer calls
      security: []
      responses:
        "200":
          description: It can.
          content: {text/plain: {schema: {type: string, example: ok}}}
        default: {$ref: "#/components/responses/Refusal"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [cluster]
      summary: Read the metrics in Prometheus's text format
      x-roles: [admin, monitor]
      responses:
        "200":
          description: The metrics.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refusal"}
  /debug/pprof/{profile}:
    get:
      operationId: getProfile
      tags: [cluster]
      summary: Take a profile for `go tool pprof`
      x-roles: [admin]
      parameters:
        - {name: profile, in: path, required: true, description: "`profile` is the CPU's.", schema: {type: string, enum: [profile, heap, allocs, goroutine]}}
        - {name: seconds, in: query, description: How long to watch the CPU. The default is 10., schema: {type: integer, minimum: 1, maximum: 60}}
      responses:
        "200":
          description: The profile.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/events:
    get:
      operationId: streamEvents
      tags: [cluster]
      summary: Follow changes to applications, containers and nodes
      description: |
        Server-sent events, each with an id and one `ClusterEvent` as its data. Only saved changes are sent.
        An id with no data keeps the connection alive, and is a place to resume from.
      x-roles: [admin, user, monitor]
      parameters:
        - {name: Last-Event-ID, in: header, description: Resume behind this event., schema: {type: string, maxLength: 64}}
        - {name: app, in: query, description: Only this application and its containers., schema: {$ref: "#/components/schemas/AppID"}}
        - {name: kind, in: query, description: "Any of these, separated by commas.", explode: false, schema: {type: array, maxItems: 4, items: {$ref: "#/components/schemas/EventKind"}}}
      responses:
        "200":
          description: The stream.
          content: {text/event-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}
  /openapi.yaml:
    get:
      operationId: getContract
      tags: [cluster]
      summary: Read this contract
      security: []
      responses:
        "200":
          description: This document.
          content: {application/yaml: {schema: {}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/apps:
    post:
      operationId: submitApp
      tags: [applications]
      summary: Submit an application
      description: |
        With `master`, the server starts the master in a container. Without it the application is
        unmanaged: the reply carries the master token, and the submitter runs the master anywhere.
      x-roles: [admin, user]
      parameters:
        - name: Idempotency-Key
          in: header
          description: Repeating a submission under the same key within 24 hours returns the same application.
          schema: {type: string, minLength: 1, maxLength: 200}
        - name: id
          in: query
          description: An id that the caller has reserved. It takes the place of an `Idempotency-Key`.
          schema: {$ref: "#/components/schemas/AppID"}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
      responses:
        "201":
          description: The application is accepted and saved.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: listApps
      tags: [applications]
      summary: List applications, newest first
      x-roles: [admin, user]
      parameters:
        - name: state
          in: query
          description: Any of these states, separated by commas.
          explode: false
          schema: {type: array, maxItems: 6, items: {$ref: "#/components/schemas/AppState"}}
        - {name: finalStatus, in: query, description: This outcome., schema: {$ref: "#/components/schemas/FinalStatus"}}
        - {name: user, in: query, description: This owner., schema: {type: string, maxLength: 200}}
        - {name: userContains, in: query, description: Owners whose names contain this text in any letter case., schema: {type: string, maxLength: 200}}
        - {name: queue, in: query, description: "This queue or any below it, by path or short name.", schema: {type: string, maxLength: 1000}}
        - {name: name, in: query, description: Names that contain this text in any letter case., schema: {type: string, maxLength: 200}}
        - {name: since, in: query, description: Submitted at this time or later., schema: {type: string, format: date-time}}
        - name: newerThan
          in: query
          description: Those that come before this one in the list. Unlike `since`, it spares the server a search of older history.
          schema: {$ref: "#/components/schemas/AppID"}
        - name: knownAs
          in: query
          description: |
            What a person would call it. A number finds those whose id ends in it, an id finds its application,
            `last` finds the caller's newest, and anything else finds the caller's own of exactly that name.
          schema: {type: string, minLength: 1, maxLength: 200}
        - {name: count, in: query, description: Add `counts`., schema: {type: boolean}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of applications.
          content: {application/json: {schema: {$ref: "#/components/schemas/AppList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/app-ids:
    post:
      operationId: reserveAppId
      tags: [applications]
      summary: Reserve an id to submit under
      description: The id is the caller's alone, for an hour or until the server restarts or fails over.
      x-roles: [admin, user]
      responses:
        "201":
          description: The id.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReservedApp"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: getApp
      tags: [applications]
      summary: Read an application, or wait for it to settle
      x-roles: [admin, user]
      parameters:
        - name: waitMs
          in: query
          description: Hold the reply until the application has settled, for at most this long.
          schema: {$ref: "#/components/schemas/WaitMs"}
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      operationId: updateApp
      tags: [applications]
      summary: Move, hold or release an application, or change its priority or its tasks
      description: For the owner and the queue's administrators.
      x-roles: [admin, user]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AppUpdate"}}}
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/kill:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    post:
      operationId: killApp
      tags: [applications]
      summary: Kill an application
      description: |
        For the owner and the queue's administrators. Its processes are gone once it has `settled`.
        An application that has already ended is returned unchanged.
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/explain:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: explainApp
      tags: [applications]
      summary: Say why an application waits, or how it ended
      x-roles: [admin, user]
      responses:
        "200":
          description: The explanation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/lease:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    post:
      operationId: renewLease
      tags: [applications]
      summary: Keep an application with `leaseMs` alive
      description: For the owner and the queue's administrators.
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/submission:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: getSubmission
      tags: [applications]
      summary: Read what was submitted, with its command and environment
      description: For the owner and administrators.
      x-roles: [admin, user]
      responses:
        "200":
          description: The submission.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/tasks:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: getTasks
      tags: [applications]
      summary: Read which tasks are running, have succeeded and have failed
      description: A master may read any application's, to run its own tasks after them.
      x-roles: [admin, user, master]
      responses:
        "200":
          description: The task indexes, as ranges.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tasks"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/tasks/{task}/kill:
    parameters:
      - $ref: "#/components/parameters/AppID"
      - {name: task, in: path, required: true, description: The task's index., schema: {$ref: "#/components/schemas/TaskIndex"}}
    post:
      operationId: killTask
      tags: [applications]
      summary: Kill one task
      description: |
        For the owner and the queue's administrators. The try that runs, and any that its master starts later,
        ends as FAILED with the diagnostics `killed on request`. At most 1,000 tasks of an application can be killed.
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/containers:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: listContainers
      tags: [applications]
      summary: List an application's containers, oldest first
      description: A master may list its own application's.
      x-roles: [admin, user, master]
      parameters:
        - {name: state, in: query, description: This state., schema: {$ref: "#/components/schemas/ContainerState"}}
        - {name: task, in: query, description: Every try of this task., schema: {$ref: "#/components/schemas/TaskIndex"}}
        - name: tasks
          in: query
          description: Every try of these tasks, separated by commas, and of `task`. It costs what one task does.
          explode: false
          schema: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/TaskIndex"}}
        - {name: failed, in: query, description: Only those whose own command failed., schema: {type: boolean}}
        - {name: measure, in: query, description: "Add `measurements`, as `measureContainer` gives them.", schema: {type: boolean}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of containers.
          content: {application/json: {schema: {$ref: "#/components/schemas/ContainerList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    get:
      operationId: getContainer
      tags: [applications]
      summary: Read a container
      description: A master may read its own application's containers.
      x-roles: [admin, user, master]
      responses:
        "200": {$ref: "#/components/responses/ContainerReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/measurements:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    get:
      operationId: measureContainer
      tags: [applications]
      summary: Read a container's memory and CPU, now and over time
      description: |
        For the owner and administrators. While it runs its node is asked, and has 2 s to answer. The reply is empty
        if the node does not, and for a container that has yet to start, ended within 10 s, or was lost.
      x-roles: [admin, user]
      responses:
        "200":
          description: What is known.
          content: {application/json: {schema: {$ref: "#/components/schemas/Measurements"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/preempt:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    post:
      operationId: preemptContainer
      tags: [applications]
      summary: Take a container away at once
      description: Its master is told to ask again, as after any preemption.
      x-roles: [admin]
      responses:
        "204": {description: It is being stopped.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/asks/check:
    post:
      operationId: checkAsk
      tags: [applications]
      summary: Try an ask without submitting anything
      description: Refuses exactly what a submission to that queue, or an allocate call from there, would refuse.
      x-roles: [admin, user]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AskCheck"}}}
      responses:
        "200":
          description: The ask would be taken.
          content: {application/json: {schema: {$ref: "#/components/schemas/AskVerdict"}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/master/register:
    post:
      operationId: registerMaster
      tags: [masters]
      summary: Announce that the master is running
      description: It can be repeated, and a repeat lets `seq` start again.
      x-roles: [master]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MasterRegistration"}}}
      responses:
        "200":
          description: The application is running.
          content: {application/json: {schema: {$ref: "#/components/schemas/MasterRegistered"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/master/allocate:
    post:
      operationId: allocate
      tags: [masters]
      summary: Ask for, start and release containers, and hear what happened
      description: |
        This is also the master's heartbeat: silence for `masters.expiry` fails the attempt.
        A refused call changes nothing. A newer call ends the master's parked one.
      x-roles: [master]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AllocateRequest"}}}
      responses:
        "200":
          description: The events that `ack` has not confirmed.
          content: {application/json: {schema: {$ref: "#/components/schemas/AllocateReply"}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: streamAllocations
      tags: [masters]
      summary: Open a WebSocket for allocate calls
      description: A call stream, as `streamHeartbeats` describes, with an `AllocateRequest` in each call and an `AllocateReply` in each answer.
      x-roles: [master]
      x-carries: allocate
      responses:
        "101": {description: Calls may follow.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/master/finish:
    post:
      operationId: finishMaster
      tags: [masters]
      summary: End the application with a verdict
      description: Containers that remain are stopped. It can be repeated.
      x-roles: [master]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Finish"}}}
      responses:
        "200": {$ref: "#/components/responses/AppReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/start:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    post:
      operationId: startContainer
      tags: [masters]
      summary: Start one granted container
      description: A container that is already started, or has ended, is returned unchanged.
      x-roles: [master]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ContainerStart"}}}
      responses:
        "200": {$ref: "#/components/responses/ContainerReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/stop:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    post:
      operationId: stopContainer
      tags: [masters]
      summary: Stop one container
      description: It completes, and frees its room, when its processes are gone.
      x-roles: [master]
      responses:
        "200": {$ref: "#/components/responses/ContainerReply"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/nodes/register:
    post:
      operationId: registerNode
      tags: [nodes]
      summary: Join a node to the cluster
      description: |
        It can be repeated with the same `secret`, using a join token or one of the node's own tokens.
        The node keeps its containers, `seq` starts again, and its earlier tokens stop working elsewhere.
      x-roles: [join, node]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NodeRegistration"}}}
      responses:
        "200":
          description: The node is in the cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/NodeRegistered"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes:
    get:
      operationId: listNodes
      tags: [nodes]
      summary: List nodes by name
      x-roles: [admin, user, master]
      parameters:
        - {name: state, in: query, description: This state., schema: {$ref: "#/components/schemas/NodeState"}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of nodes.
          content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes/{id}:
    parameters: [{$ref: "#/components/parameters/NodeID"}]
    get:
      operationId: getNode
      tags: [nodes]
      summary: Read a node
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/NodeReply"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: removeNode
      tags: [nodes]
      summary: Forget a node and free its name
      description: Refused while it holds containers. Drain it first. Its agent can join again only with a join token that is made afterwards.
      x-roles: [admin]
      responses:
        "204": {description: The node is gone.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes/{id}/containers:
    parameters: [{$ref: "#/components/parameters/NodeID"}]
    get:
      operationId: listNodeContainers
      tags: [nodes]
      summary: List the containers that hold room on a node, oldest first
      x-roles: [admin, user]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of containers.
          content: {application/json: {schema: {$ref: "#/components/schemas/ContainerList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes/{id}/heartbeat:
    parameters: [{$ref: "#/components/parameters/NodeID"}]
    post:
      operationId: heartbeat
      tags: [nodes]
      summary: Report changes and wait for orders
      description: |
        Silence for `nodes.expiry` loses the node and its containers. A newer call ends the node's
        parked one. The code `node_replaced` means that the agent must register again.
      x-roles: [node]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Heartbeat"}}}
      responses:
        "200":
          description: The orders that `ack` has not confirmed.
          content: {application/json: {schema: {$ref: "#/components/schemas/HeartbeatReply"}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: streamHeartbeats
      tags: [nodes]
      summary: Open a WebSocket for heartbeats
      description: |
        A call stream. Each call on it does what a plain `heartbeat` does, and costs far less. The two can be mixed,
        so make plain calls where a proxy refuses the WebSocket.

        A call is a binary message of at most 1 MiB: a 64-bit number of your choice, and then a `Heartbeat`. Its answer
        is that number, a 16-bit HTTP status, and then a `HeartbeatReply` or a `Problem`. Integers are big-endian.
        A call gives up the one before it, which may then get no answer and have had no effect.

        Every call carries the token that opened the stream, so open another when the token is renewed. The server
        answers pings. It hangs up after a 401, and when it has had no call for 2 minutes.
      x-roles: [node]
      x-carries: heartbeat
      responses:
        "101": {description: Calls may follow.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes/{id}/drain:
    parameters: [{$ref: "#/components/parameters/NodeID"}]
    put:
      operationId: drainNode
      tags: [nodes]
      summary: Give a node no more work, and empty it by a deadline
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DrainRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/NodeReply"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: resumeNode
      tags: [nodes]
      summary: Bring a drained node back
      x-roles: [admin]
      responses:
        "200": {$ref: "#/components/responses/NodeReply"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/nodes/{id}/output:
    parameters: [{$ref: "#/components/parameters/NodeID"}]
    post:
      operationId: pushOutput
      tags: [output]
      summary: Send containers' output to the server
      description: |
        The body is one `OutputChunk` a line, each followed by its `size` in bytes, at most 16 MiB in all. Bytes that
        the server already has are ignored. An agent reports a container as completed only after all its output is taken.
      x-roles: [node]
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: How much of each log named in the body the server now has.
          content: {application/json: {schema: {$ref: "#/components/schemas/OutputReceipt"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/output:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    get:
      operationId: getOutput
      tags: [output]
      summary: Stream the stdout and stderr of all an application's containers
      description: For the owner and administrators. The reply is one `OutputEvent` a line, in order of arrival.
      x-roles: [admin, user]
      parameters:
        - {name: after, in: query, description: Resume behind the event with this `cursor`., schema: {type: string, maxLength: 200}}
        - {name: follow, in: query, description: Keep the stream open until the application has settled., schema: {type: boolean}}
        - {name: raw, in: query, description: "Send an event's bytes as they are, behind its line, with `size` in place of `data`. It is far quicker.", schema: {type: boolean}}
        - {name: task, in: query, description: "Only this task's events, and the gaps that could be any task's.", schema: {$ref: "#/components/schemas/TaskIndex"}}
        - {name: trimmed, in: query, description: "Only the completions of the containers whose records history has dropped. Their logs can still be read.", schema: {type: boolean}}
      responses:
        "200":
          description: The stream. It is complete only if its last event has `end`.
          content:
            application/x-ndjson: {schema: {type: string, format: binary}}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/logs:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    get:
      operationId: listLogs
      tags: [output]
      summary: List a container's logs
      description: For the owner and administrators. Logs that have expired give 410.
      x-roles: [admin, user]
      responses:
        "200":
          description: The logs that have any content.
          content: {application/json: {schema: {$ref: "#/components/schemas/LogList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/log:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    get:
      operationId: getLog
      tags: [output]
      summary: Read or follow one log
      description: |
        For the owner and administrators. A line stands in place of each stretch that is missing, as between
        the head and tail of a capped log. A file that was rewritten gives its last content.
      x-roles: [admin, user]
      parameters:
        - {name: name, in: query, description: The log. The default is `stdout`., schema: {$ref: "#/components/schemas/LogName"}}
        - {name: tail, in: query, description: Only this many bytes from the end., schema: {type: integer, format: int64, minimum: 1}}
        - {name: follow, in: query, description: Keep the stream open until the container has completed., schema: {type: boolean}}
        - {name: raw, in: query, description: "Send `OutputEvent`s as an application's stream does with `raw`, so that a program can tell gaps and the end.", schema: {type: boolean}}
        - {name: after, in: query, description: Resume behind the event with this `cursor`., schema: {type: string, maxLength: 200}}
      responses:
        "200":
          description: The bytes as they were written.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/files:
    delete:
      operationId: discardUploads
      tags: [output]
      summary: Delete the caller's uploads that no unsettled application needs
      description: It makes room in the caller's share at once. A file that was uploaded for a submission yet to come must be uploaded again.
      x-roles: [admin, user]
      responses:
        "204": {description: They are gone.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/files/{sha256}:
    parameters: [{$ref: "#/components/parameters/SHA256"}]
    put:
      operationId: uploadFile
      tags: [output]
      summary: Upload a file for launches to use
      description: Each user has their own files, and a master acts for its application's owner.
      x-roles: [admin, user, master]
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "204": {description: The content matches the hash and is saved.}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      operationId: uploadFilePiece
      tags: [output]
      summary: Upload a file in pieces, as a proxy's limit on bodies may require
      description: A piece may be repeated. If the server has lost the earlier ones it answers 409 `upload_gap`, and the upload starts again.
      x-roles: [admin, user, master]
      parameters:
        - $ref: "#/components/parameters/Upload"
        - $ref: "#/components/parameters/UploadOffset"
        - {name: last, in: query, description: This piece ends the file., schema: {type: boolean}}
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "204": {description: "The piece has arrived. After the last, the whole matches the hash and is saved."}
        default: {$ref: "#/components/responses/Refusal"}
    head:
      operationId: touchFile
      tags: [output]
      summary: Check that a file is already uploaded, and keep it longer
      x-roles: [admin, user, master]
      responses:
        "204": {description: The server has it.}
        default: {description: "The server lacks it (404), or refuses the call."}
    get:
      operationId: downloadFile
      tags: [output]
      summary: Download an uploaded file
      x-roles: [admin, user, master, node]
      parameters:
        - name: container
          in: query
          description: For a node, a container of its own whose launch names the file.
          schema: {$ref: "#/components/schemas/ContainerID"}
      responses:
        "200":
          description: The content.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/results:
    parameters: [{$ref: "#/components/parameters/AppID"}]
    delete:
      operationId: discardResults
      tags: [output]
      summary: Delete the results of an application that has settled
      description: For the owner and administrators. It makes room in the owner's share at once, and the results then count as missing.
      x-roles: [admin, user]
      responses:
        "204": {description: "They are gone, if there were any."}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/apps/{id}/tasks/{task}/results:
    parameters:
      - $ref: "#/components/parameters/AppID"
      - {name: task, in: path, required: true, description: The task's index., schema: {$ref: "#/components/schemas/TaskIndex"}}
    get:
      operationId: downloadTaskResults
      tags: [output]
      summary: Download the result files of a task's last try
      description: For the owner, the application's master and administrators. It works after history has dropped the task's containers.
      x-roles: [admin, user, master]
      responses:
        "200":
          description: A tar archive.
          content: {application/x-tar: {schema: {type: string, format: binary}}}
        "204": {description: Nothing was collected.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/containers/{id}/results:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    put:
      operationId: uploadResults
      tags: [output]
      summary: Hand in the files that a launch's `collect` matched
      x-roles: [node]
      requestBody:
        required: true
        content: {application/x-tar: {schema: {type: string, format: binary}}}
      responses:
        "204": {description: The archive is saved.}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      operationId: uploadResultsPiece
      tags: [output]
      summary: Hand in a container's results in pieces
      description: The pieces follow the same rules as a file's.
      x-roles: [node]
      parameters:
        - $ref: "#/components/parameters/Upload"
        - $ref: "#/components/parameters/UploadOffset"
        - {name: sha256, in: query, description: "The hash of the whole archive, which marks the last piece.", schema: {$ref: "#/components/schemas/SHA256"}}
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "204": {description: "The piece has arrived. After the last, the whole matches the hash and is saved."}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: downloadResults
      tags: [output]
      summary: Download a container's result files
      description: For the owner, the application's master and administrators.
      x-roles: [admin, user, master]
      responses:
        "200":
          description: A tar archive.
          content: {application/x-tar: {schema: {type: string, format: binary}}}
        "204": {description: Nothing was collected.}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/containers/{id}/stream:
    parameters: [{$ref: "#/components/parameters/ContainerID"}]
    get:
      operationId: openStream
      tags: [streams]
      summary: Open a WebSocket to a container
      description: |
        Only for the application's owner, who may have 64 open. The node gets an order to dial too, and the server
        answers once it has. It then passes binary messages between the two until either leaves or its token ends.
        The messages of each direction form one run of bytes. A message holds at most 1 MiB. Each end
        sends an empty one every 3 s, and a stream that is silent for 15 s is cut.

        The bytes are frames: a letter for the kind, a 64-bit number, a 32-bit length of at most 256 KiB, and
        that many bytes. Integers are big-endian. The caller begins with `H`, and the node answers `W` or `X`.

        | Kind | From | Holds |
        |---|---|---|
        | `H` | caller | A `StreamHello` |
        | `W` | node | Nothing: the caller is welcome |
        | `X` | node | A `StreamRefusal`, after which it hangs up |
        | `0`, `C` | caller | Input; nothing, for the end of input |
        | `1`, `2`, `E` | node | Output; error output; the exit code in decimal, which comes last |
        | `A` | either | Nothing. Its number says how many of the other's numbered frames it has dealt with |
        | `S` | caller | A `TerminalSize` |
        | `L` | caller | Nothing: it leaves for good, which ends an `exec` and lets a container run on |

        `0`, `C`, `1`, `2` and `E` are numbered from 0 in each direction. After a break, open another stream with the
        same `client`: each end sends again what no `A` has covered, and drops what it already has.
        At most 2 MiB of input frames may be waiting for an `A`.

        With `forward`, [yamux](https://github.com/hashicorp/yamux/blob/master/spec.md) follows the `W`. The caller opens
        a yamux stream for each connection, at most 256 at once, and the node begins each with `W` or `X`.
      x-roles: [admin, user]
      parameters:
        - {name: kind, in: query, required: true, schema: {$ref: "#/components/schemas/StreamKind"}}
        - {name: port, in: query, description: "With `forward`, the port on the container's node.", schema: {type: integer, minimum: 1, maximum: 65535}}
      responses:
        "101": {description: The node has dialled.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/nodes/{id}/streams/{stream}:
    parameters:
      - $ref: "#/components/parameters/NodeID"
      - {name: stream, in: path, required: true, description: The `id` of a `StreamOrder`., schema: {type: string, maxLength: 64}}
    get:
      operationId: answerStream
      tags: [streams]
      summary: Dial the node's end of a stream
      description: A WebSocket, as `openStream` describes. If the caller no longer waits, the answer is 404.
      x-roles: [node]
      responses:
        "101": {description: The caller is at the other end.}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/cluster:
    get:
      operationId: getCluster
      tags: [cluster]
      summary: Read the cluster's totals, and who the caller is
      x-roles: [admin, user]
      responses:
        "200":
          description: The cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/usage:
    get:
      operationId: getUsage
      tags: [cluster]
      summary: Add up what was reserved and what was really used, by queue and user
      x-roles: [admin, user]
      parameters:
        - {name: from, in: query, description: The start of the period. The default is all that history holds., schema: {type: string, format: date-time}}
        - {name: to, in: query, description: Its end. The default is now., schema: {type: string, format: date-time}}
      responses:
        "200":
          description: One row for each queue and user.
          content: {application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/queues:
    get:
      operationId: listQueues
      tags: [cluster]
      summary: List the queue tree, parents before children
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/QueuesReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/config:
    get:
      operationId: getConfig
      tags: [cluster]
      summary: Read the configuration in force
      x-roles: [admin]
      responses:
        "200":
          description: The configuration.
          content: {application/json: {schema: {$ref: "#/components/schemas/Config"}}}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: applyConfig
      tags: [cluster]
      summary: Replace the configuration, all or nothing
      description: A removed queue that still has applications drains.
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Config"}}}
      responses:
        "200": {$ref: "#/components/responses/QueuesReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/config/preview:
    post:
      operationId: previewConfig
      tags: [cluster]
      summary: Try a configuration on a copy of the live state
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Config"}}}
      responses:
        "200":
          description: What applying it would do. Nothing has changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/ConfigPreview"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/activities:
    get:
      operationId: getActivities
      tags: [cluster]
      summary: Show what the scheduler makes of each waiting ask now
      x-roles: [admin, user]
      parameters:
        - {name: app, in: query, description: Only this application., schema: {$ref: "#/components/schemas/AppID"}}
        - {name: node, in: query, description: Only this node., schema: {$ref: "#/components/schemas/NodeID"}}
      responses:
        "200":
          description: The activity tree.
          content: {application/json: {schema: {$ref: "#/components/schemas/ActivityTree"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/activities/recording:
    put:
      operationId: recordActivities
      tags: [cluster]
      summary: Record the next rounds in which the scheduler tries anything
      description: It replaces the caller's earlier recording. Recordings are kept in memory only.
      x-roles: [admin, user]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RecordingRequest"}}}
      responses:
        "204": {description: The recording has begun.}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: getRecording
      tags: [cluster]
      summary: Read the caller's recording
      x-roles: [admin, user]
      responses:
        "200":
          description: "The rounds so far. With no recording, there are none and none remain."
          content: {application/json: {schema: {$ref: "#/components/schemas/Recording"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/backup:
    get:
      operationId: getBackup
      tags: [cluster]
      summary: Download a consistent copy of the database
      description: It holds the signing keys and every launch's environment. Keep it as secret as the server's own.
      x-roles: [admin]
      responses:
        "200":
          description: The file that `bobbin restore` takes.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/backup/full:
    get:
      operationId: getFullBackup
      tags: [cluster]
      summary: Download the database together with all logs, uploads and results
      description: Keep it as secret as the server's own directory.
      x-roles: [admin]
      responses:
        "200":
          description: A tar archive that `bobbin restore` takes. Its last entry is a checksum of the others.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/tokens:
    post:
      operationId: createToken
      tags: [access]
      summary: Issue an admin, user, monitor or join token
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "201":
          description: The token. It cannot be read again.
          content: {application/json: {schema: {$ref: "#/components/schemas/IssuedToken"}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: listTokens
      tags: [access]
      summary: List the tokens that are good, by id
      description: A user sees only their own.
      x-roles: [admin, user]
      parameters:
        - {name: user, in: query, description: This user's., schema: {type: string, maxLength: 200}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of tokens.
          content: {application/json: {schema: {$ref: "#/components/schemas/TokenList"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/tokens/{id}:
    delete:
      operationId: revokeToken
      tags: [access]
      summary: Revoke a token
      description: A user may revoke only their own.
      x-roles: [admin, user]
      parameters:
        - {name: id, in: path, required: true, description: The token's id., schema: {type: string, minLength: 1, maxLength: 64}}
      responses:
        "204": {description: The token no longer works.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/sign-in-links:
    post:
      operationId: createSignInLink
      tags: [access]
      summary: Make a link that signs a browser in to the web interface, once
      description: The browser gets the caller's rights, and loses them when the caller's token ends.
      x-roles: [admin, user]
      responses:
        "201":
          description: The link.
          content: {application/json: {schema: {$ref: "#/components/schemas/SignInLink"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/keys/rotate:
    post:
      operationId: rotateKey
      tags: [access]
      summary: Sign with a new key from now on
      description: Running masters and agents get new tokens in their next reply.
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/KeyRotation"}}}
      responses:
        "200":
          description: The new key.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/audit:
    get:
      operationId: listAudit
      tags: [access]
      summary: List the changes that people made, newest first
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of the audit log.
          content: {application/json: {schema: {$ref: "#/components/schemas/AuditList"}}}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/servers:
    get:
      operationId: listServers
      tags: [cluster]
      summary: List the servers
      x-roles: [admin, user]
      responses:
        "200": {$ref: "#/components/responses/ServersReply"}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: addServer
      tags: [cluster]
      summary: Let another server join
      description: |
        `bobbin server --join` calls this. The new server gets a copy of all the data, keys included.
        A single server first opens a port for its peers, and answers 503 `server_growing` until it has.
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ServerJoin"}}}
      responses:
        "200":
          description: It may connect, and votes once it has caught up.
          content: {application/json: {schema: {$ref: "#/components/schemas/ServerJoined"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/servers/{id}:
    parameters: [{$ref: "#/components/parameters/ServerID"}]
    delete:
      operationId: removeServer
      tags: [cluster]
      summary: Take a server out of the cluster
      x-roles: [admin]
      responses:
        "200": {$ref: "#/components/responses/ServersReply"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/servers/{id}/lead:
    parameters: [{$ref: "#/components/parameters/ServerID"}]
    post:
      operationId: transferLeadership
      tags: [cluster]
      summary: Hand the leadership to this server
      x-roles: [admin]
      responses:
        "200": {$ref: "#/components/responses/ServersReply"}
        default: {$ref: "#/components/responses/Refusal"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}

  parameters:
    AppID: {name: id, in: path, required: true, description: The application., schema: {$ref: "#/components/schemas/AppID"}}
    ContainerID: {name: id, in: path, required: true, description: The container., schema: {$ref: "#/components/schemas/ContainerID"}}
    NodeID: {name: id, in: path, required: true, description: The node., schema: {$ref: "#/components/schemas/NodeID"}}
    ServerID: {name: id, in: path, required: true, description: The server., schema: {$ref: "#/components/schemas/Label"}}
    SHA256: {name: sha256, in: path, required: true, description: The file., schema: {$ref: "#/components/schemas/SHA256"}}
    Upload: {name: upload, in: query, required: true, description: A random name that the pieces of one upload share., schema: {type: string, minLength: 1, maxLength: 64}}
    UploadOffset: {name: offset, in: query, required: true, description: Where in the whole this piece begins., schema: {$ref: "#/components/schemas/ByteCount"}}
    Limit: {name: limit, in: query, description: The most items on the page. The default is 100., schema: {type: integer, minimum: 1, maximum: 1000}}
    Page: {name: page, in: query, description: The `nextPage` of the page before., schema: {type: string, maxLength: 300}}

  responses:
    Refusal:
      description: The call is refused and has changed nothing. 429 and 503 carry `Retry-After`.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    AppReply:
      description: The application.
      content: {application/json: {schema: {$ref: "#/components/schemas/App"}}}
    ContainerReply:
      description: The container.
      content: {application/json: {schema: {$ref: "#/components/schemas/Container"}}}
    NodeReply:
      description: The node.
      content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
    ServersReply:
      description: The servers.
      content: {application/json: {schema: {$ref: "#/components/schemas/ServerList"}}}
    QueuesReply:
      description: The queues.
      content: {application/json: {schema: {$ref: "#/components/schemas/QueueList"}}}

  schemas:
    Problem:
      type: object
      required: [status, title, code, detail]
      properties:
        status: {type: integer}
        title: {type: string}
        code: {type: string, description: A stable name for the cause.}
        detail: {type: string, description: The cause and the fix.}
      example: {status: 404, title: Not Found, code: unknown_app, detail: there is no application_1767225600000_0042}

    AppID: {type: string, minLength: 1, maxLength: 64, example: application_1767225600000_0001}
    ContainerID: {type: string, minLength: 1, maxLength: 128, example: container_1767225600000_0001_01_000002}
    NodeID: {type: string, description: A node's id is its name., pattern: "^[A-Za-z0-9][A-Za-z0-9._:-]{0,252}$", example: worker-1}
    UserName: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9._@-]{0,63}$", example: analyst}
    Label: {type: string, minLength: 1, maxLength: 255}
    SHA256: {type: string, description: The hash of a file's content., pattern: "^[0-9a-f]{64}$"}
    ByteCount: {type: integer, format: int64, minimum: 0, maximum: 1125899906842624}
    Millis: {type: integer, format: int64, description: A duration in milliseconds., minimum: 0, maximum: 3153600000000}
    WaitMs:
      type: integer
      format: int64
      description: How long the server may hold the reply while there is nothing to say. It waits 60 s at most, and may answer sooner.
      minimum: 0
      maximum: 3600000
    Sequence: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991}
    Priority: {type: integer, description: Higher goes first., minimum: -1000000, maximum: 1000000, x-go-type-skip-optional-pointer: false}
    TaskIndex: {type: integer, minimum: 0, maximum: 99999999, x-go-type-skip-optional-pointer: false}
    TaskRange:
      type: object
      description: The task indexes from `start` up to, but not including, `end`.
      additionalProperties: false
      required: [start, end]
      properties:
        start: {type: integer, minimum: 0, maximum: 99999999}
        end: {type: integer, minimum: 1, maximum: 100000000}
    Resources:
      type: object
      description: The size of a container or a node. An ask is raised to the minimum and rounded up to the increment.
      additionalProperties: false
      required: [memoryMiB, vcores]
      properties:
        memoryMiB: {type: integer, format: int64, minimum: 0, maximum: 1073741824}
        vcores: {type: number, format: double, minimum: 0, maximum: 1000000}
        custom:
          type: object
          description: Other countable resources. A `gpu` is a whole number of cards, or a fraction of one.
          maxProperties: 16
          additionalProperties: {type: number, format: double, minimum: 0, maximum: 1000000}
      example: {memoryMiB: 512, vcores: 0.5, custom: {gpu: 1}}
    Total:
      type: object
      description: A sum of resources.
      required: [memoryMiB, vcores]
      properties:
        memoryMiB: {type: integer, format: int64}
        vcores: {type: number, format: double}
        custom: {type: object, additionalProperties: {type: number, format: double}}

    Launch:
      type: object
      description: What a container runs.
      additionalProperties: false
      required: [command]
      properties:
        command:
          type: array
          description: |
            The program and its arguments. No shell reads them. `<LOG_DIR>` stands for the container's
            log directory and `<BOBBIN>` for the node's bobbin executable, unless `literal` is set.
          minItems: 1
          maxItems: 65536
          items: {type: string, maxLength: 131071}
        literal: {type: boolean, description: Expand nothing in `command`.}
        yarn:
          type: boolean
          description: Run `command` and set `env` as YARN's NodeManager would, through the shell and with YARN's variables.
        env:
          type: object
          description: Added to PATH, HOME, USER and TMPDIR. The agent's `BOBBIN_` variables and those that choose GPUs override it.
          maxProperties: 4096
          additionalProperties: {type: string, maxLength: 131071}
        dir:
          type: string
          description: An absolute directory to start in, where the node has it. Otherwise the container starts in its own.
          maxLength: 4096
        image: {$ref: "#/components/schemas/Image"}
        files: {type: array, description: Put into the container's own directory., maxItems: 10000, items: {$ref: "#/components/schemas/File"}}
        collect:
          type: array
          description: Glob patterns, relative to where the command started. Matches become the container's results, however it ends.
          maxItems: 100
          items: {type: string, minLength: 1, maxLength: 4096}
        collectAfter:
          type: string
          format: date-time
          description: Of the matches in `dir`, take only the files that have changed since, by their file system's clock (ctime).
        keepNewFiles:
          type: boolean
          description: What it writes in its own directory becomes its results, beside the matches of `collect`. Files past a limit are left out with a warning.
        viewOfDir:
          type: boolean
          description: Start in a private view of `dir`, so that `collect` finds no other container's files.
        leaveResults:
          type: boolean
          description: With `viewOfDir`, the files that it writes are put into `dir` when it ends.
        stdin: {type: boolean, description: It reads what an `attach` stream sends. Otherwise its input is empty.}
        terminal:
          allOf: [{$ref: "#/components/schemas/TerminalSize"}]
          description: It runs on a terminal of this size, whose output goes to an `attach` stream and is not stored.
          x-go-type-skip-optional-pointer: false
        maxUnattendedMs:
          type: integer
          format: int64
          description: It is stopped once its terminal, or its unfinished input, has had no stream for so long. The default is an hour.
          minimum: 0
          maximum: 604800000
        graceMs:
          type: integer
          format: int64
          description: From TERM to KILL when it is stopped, up to the queue's `maxGrace`. The default is the node's.
          minimum: 0
          maximum: 3153600000000
        stopNotice: {$ref: "#/components/schemas/StopNotice"}
        pinCores: {type: boolean, description: "It runs on cores that no other pinned container has, one for each whole vcore."}
        umask: {type: integer, description: The default is 18 (022)., minimum: 0, maximum: 511, x-go-type-skip-optional-pointer: false}
        rlimits:
          type: object
          description: "Soft limits by name: `as`, `core`, `cpu`, `data`, `fsize`, `memlock`, `nofile`, `nproc` or `stack`. -1 is unlimited. The node's hard limits cap them."
          maxProperties: 16
          additionalProperties: {type: integer, format: int64, minimum: -1, maximum: 9007199254740991}
      example: {command: [sh, -c, "echo hello"], env: {MODE: fast}}
    StopNotice:
      type: object
      description: A signal that warns a container of its time limit, its preemption or the end of its node's drain.
      additionalProperties: false
      x-go-type-skip-optional-pointer: false
      required: [signal, beforeMs]
      properties:
        signal: {type: string, pattern: "^(HUP|INT|QUIT|USR1|USR2|ALRM|TERM|CONT|URG|XCPU)$"}
        beforeMs: {type: integer, format: int64, description: "How long before the stop. With less time left, it is sent at once.", minimum: 0, maximum: 3153600000000}
        children: {type: boolean, description: "Signal the processes that the command has started, if there are any, and not the command."}
    Image:
      type: object
      description: |
        A container image to run the command in. Its layers are uploaded files, so neither server nor node calls a registry.
        `bobbin image REFERENCE` uploads one and prints this object. It needs the node features `image` and `image/ARCHITECTURE`.
      additionalProperties: false
      x-go-type-skip-optional-pointer: false
      required: [architecture, layers]
      properties:
        name: {type: string, description: "For people: where it came from, with its digest.", maxLength: 1024}
        architecture: {type: string, description: "As in the image's configuration: `amd64` or `arm64`, say.", pattern: "^[a-z0-9]{1,32}$"}
        layers:
          type: array
          description: Uploaded tar archives in the OCI layer format, plain or compressed with gzip or zstd. The lowest is first.
          minItems: 1
          maxItems: 256
          items: {$ref: "#/components/schemas/SHA256"}
        env:
          type: object
          description: The image's own variables. The launch's override them.
          maxProperties: 4096
          additionalProperties: {type: string, maxLength: 131071}
        mounts: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/Mount"}}
    Mount:
      type: object
      description: A path of the node to show inside an image. The node's agent must allow it.
      additionalProperties: false
      required: [source]
      properties:
        source: {type: string, pattern: "^/", maxLength: 4096}
        target: {type: string, description: The default is `source`., pattern: "^/", maxLength: 4096}
        readOnly: {type: boolean}
    File:
      type: object
      description: An uploaded file. Each container has a writable copy of its own, unless it is `shared`.
      additionalProperties: false
      required: [path, sha256]
      properties:
        path: {type: string, description: Relative to the container's directory., minLength: 1, maxLength: 4096}
        sha256: {$ref: "#/components/schemas/SHA256"}
        mode: {type: integer, description: Permission bits. The default is 420 (0644)., minimum: 0, maximum: 511}
        unpack: {type: boolean, description: "It is a tar, tar.gz or zip archive, to be unpacked into the directory `path`."}
        shared:
          type: boolean
          description: "`path` is a link to one copy that all the user's containers on the node share. They can read and run it, whatever `mode` says."

    Placement:
      type: object
      description: Where a container may and should go.
      additionalProperties: false
      properties:
        nodes: {type: array, description: Preferred nodes., maxItems: 10000, items: {$ref: "#/components/schemas/Label"}}
        racks: {type: array, description: Preferred racks., maxItems: 1000, items: {$ref: "#/components/schemas/Label"}}
        strict: {type: boolean, description: Never go beyond `nodes` and `racks`.}
        relaxAfterMs:
          type: integer
          format: int64
          description: How long to hold out for the preferred places. The default is configured.
          minimum: 0
          maximum: 3153600000000
          x-go-type-skip-optional-pointer: false
        partition: {type: string, description: The node partition (YARN's node label)., maxLength: 255}
        strategy: {$ref: "#/components/schemas/Strategy"}
        tags: {type: array, description: Tags for constraints to count., maxItems: 16, items: {$ref: "#/components/schemas/Label"}}
        constraint: {$ref: "#/components/schemas/Constraint"}
        features: {$ref: "#/components/schemas/Features"}
      example: {tags: [db], constraint: {antiAffinity: {tags: [db]}}}
    Features:
      type: array
      description: |
        The parts of a launch that not every node understands: `umask`, `rlimits`, `keepNewFiles`, `viewOfDir`, `sharedFiles` and `streams`.
        A node states those it has, and a placement those that a later start will need. An ask's own launch needs no stating.
        A start on a node that lacks one ends as LAUNCH_FAILED. One that ends in a slash covers all that begin with it:
        an image's mount of /data/sets needs `mount/data/sets/`, which a node with `mount/data/` has.
      maxItems: 256
      items: {type: string, minLength: 1, maxLength: 4200}
    Strategy: {type: string, description: Fill the fullest node that fits or the emptiest., enum: [PACK, SPREAD]}
    Constraint:
      type: object
      description: A hard rule on placement, with exactly one field.
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      x-go-type-skip-optional-pointer: false
      properties:
        and: {type: array, minItems: 1, maxItems: 32, items: {$ref: "#/components/schemas/Constraint"}}
        or: {type: array, minItems: 1, maxItems: 32, items: {$ref: "#/components/schemas/Constraint"}}
        affinity: {$ref: "#/components/schemas/TagRule"}
        antiAffinity: {$ref: "#/components/schemas/TagRule"}
        cardinality: {$ref: "#/components/schemas/TagRule"}
        attribute: {$ref: "#/components/schemas/AttributeRule"}
    TagRule:
      type: object
      description: Counts the containers that carry each tag. Every tag must pass.
      additionalProperties: false
      required: [tags]
      x-go-type-skip-optional-pointer: false
      properties:
        tags: {type: array, minItems: 1, maxItems: 16, items: {$ref: "#/components/schemas/Label"}}
        scope: {type: string, description: The default is NODE., enum: [NODE, RACK]}
        namespace: {type: string, description: Whose containers count. The default is SELF., enum: [SELF, OTHERS, ALL]}
        min: {type: integer, description: "For cardinality, the fewest that must be there already.", minimum: 0, maximum: 100000000}
        max:
          type: integer
          description: For cardinality, the most that may be there with the new container.
          minimum: 0
          maximum: 100000000
          x-go-type-skip-optional-pointer: false
    AttributeRule:
      type: object
      description: Tests a node's attribute. With neither list, the node only has to have it.
      additionalProperties: false
      required: [name]
      x-go-type-skip-optional-pointer: false
      properties:
        name: {$ref: "#/components/schemas/Label"}
        in: {type: array, maxItems: 100, items: {type: string, maxLength: 255}}
        notIn: {type: array, maxItems: 100, items: {type: string, maxLength: 255}}

    Submission:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, description: Every user can see it., minLength: 1, maxLength: 200}
        type: {type: string, description: The framework., maxLength: 64}
        tags: {type: array, maxItems: 16, items: {$ref: "#/components/schemas/Label"}}
        queue: {type: string, description: A leaf's path or short name. Placement rules decide without it., maxLength: 1000}
        priority: {$ref: "#/components/schemas/Priority"}
        master: {$ref: "#/components/schemas/MasterSpec"}
        maxAttempts:
          type: integer
          description: How often a managed master may fail by its own fault. The default is `masters.maxAttempts`.
          minimum: 1
          maximum: 100
        failureWindowMs: {allOf: [{$ref: "#/components/schemas/Millis"}], description: "Only failures this recent count towards `maxAttempts`. Without it, all do."}
        keepContainers: {type: boolean, description: A failed attempt's started containers pass to the next.}
        lifetimeMs: {allOf: [{$ref: "#/components/schemas/Millis"}], description: Kill it this long after submission.}
        leaseMs: {allOf: [{$ref: "#/components/schemas/Millis"}], description: Kill it when its lease has not been renewed for this long.}
        after:
          type: array
          description: Wait, holding no room, until these have succeeded. If one does not, this application fails.
          maxItems: 100
          items: {$ref: "#/components/schemas/AppID"}
        afterAny:
          type: array
          description: Wait, holding no room, until these have ended in any way.
          maxItems: 100
          items: {$ref: "#/components/schemas/AppID"}
        afterEach:
          type: array
          description: |
            Wait, holding no room, until a task of each of these has succeeded, or it has ended. From then on the
            master is to follow their tasks, and start its task N once their task N has succeeded.
          maxItems: 100
          items: {$ref: "#/components/schemas/AppID"}
        beginAt: {type: string, format: date-time, description: "Wait, holding no room, until this time."}
        held: {type: boolean, description: "Wait, holding no room, until it is released."}
        exclude: {type: array, description: "Nodes on which nothing of it may run, its master included.", maxItems: 1000, items: {$ref: "#/components/schemas/Label"}}
        retryOf: {allOf: [{$ref: "#/components/schemas/AppID"}], description: The application whose unfinished work this one takes up.}
        taskCount: {type: integer, description: "How many tasks there are, for views and `BOBBIN_TASK_COUNT`.", minimum: 0, maximum: 100000000}
        skippedTasks: {type: integer, description: "How many of them will not run, as in a retry. Views count against the rest.", minimum: 0, maximum: 100000000}
        attached:
          type: boolean
          description: The submitter follows the output. While it does, a container waits for it instead of losing bytes to the log cap.
      example:
        name: hello
        master:
          resources: {memoryMiB: 256, vcores: 0}
          launch:
            command:
              - sh
              - -ec
              - >-
                call() { curl -fsS ${BOBBIN_CA_FILE:+--cacert "$BOBBIN_CA_FILE"} "$BOBBIN_URL/v1/master/$1"
                -H "Authorization: Bearer $(cat "$BOBBIN_MASTER_TOKEN_FILE")" -o /dev/null -d "$2"; };
                call register {}; echo hello; call finish "{\"finalStatus\":\"SUCCEEDED\"}"
    MasterSpec:
      type: object
      description: The container for a managed master, which may have zero vcores.
      additionalProperties: false
      required: [resources, launch]
      x-go-type-skip-optional-pointer: false
      properties:
        resources: {$ref: "#/components/schemas/Resources"}
        launch: {$ref: "#/components/schemas/Launch"}
        placement: {$ref: "#/components/schemas/Placement"}
        firstAsk:
          allOf: [{$ref: "#/components/schemas/Ask"}]
          description: |
            Made for the first attempt as soon as its master has a container, so that work starts while the master does. The master finds
            it in `asks` when it registers, and gets all its events. Whatever its count, the uploads that its launch names are kept.
          x-go-type-skip-optional-pointer: false
    ReservedApp:
      type: object
      required: [id, largestAllocation]
      properties:
        id: {$ref: "#/components/schemas/AppID"}
        largestAllocation: {$ref: "#/components/schemas/Total"}
    Submitted:
      type: object
      required: [id, queue]
      properties:
        id: {$ref: "#/components/schemas/AppID"}
        queue: {type: string, example: root.default}
        masterToken: {type: string, description: Only for an unmanaged application.}
    AppUpdate:
      type: object
      additionalProperties: false
      minProperties: 1
      properties:
        queue: {type: string, minLength: 1, maxLength: 1000}
        priority: {$ref: "#/components/schemas/Priority"}
        held:
          type: boolean
          description: A held application is granted nothing more. What it runs carries on.
          x-go-type-skip-optional-pointer: false
        taskChange: {$ref: "#/components/schemas/TaskChange"}
      example: {queue: prod}
    TaskChange:
      type: object
      description: |
        What stands in place of the master's own figures, in all its asks from now on. What is left out stays as it is.
        A size is for the tasks that have yet to be granted, and only for an application that states a `taskCount`.
      additionalProperties: false
      minProperties: 1
      properties:
        timeLimitMs:
          type: integer
          format: int64
          description: It also holds for those that run, from their grants. It is refused if one has already run longer.
          minimum: 1
          maximum: 315360000000
        memoryMiB: {type: integer, format: int64, minimum: 1, maximum: 1073741824}
        vcores: {type: number, format: double, minimum: 0.001, maximum: 1000000}
        gpus: {type: number, format: double, minimum: 0, maximum: 1000000, x-go-name: GPUs, x-go-type-skip-optional-pointer: false}
      example: {timeLimitMs: 7200000}
    AppState:
      type: string
      description: |
        SUBMITTED waits for the applications in `after`, and ACCEPTED for its master to register.
        FINISHED means that the master gave a verdict, which `finalStatus` holds.
      enum: [SUBMITTED, ACCEPTED, RUNNING, FINISHED, FAILED, KILLED]
    FinalStatus: {type: string, description: The outcome., enum: [UNDEFINED, SUCCEEDED, FAILED, KILLED]}
    App:
      type: object
      description: Only the owner and administrators see `diagnostics`, `warnings` and `trackingUrl`.
      required: [id, name, user, queue, priority, managed, state, finalStatus, settled, progress, submittedAt, attempts, tasks, used, containers, waiting, usage]
      properties:
        id: {$ref: "#/components/schemas/AppID"}
        name: {type: string}
        type: {type: string}
        tags: {type: array, items: {type: string}}
        user: {type: string}
        queue: {type: string}
        priority: {type: integer}
        managed: {type: boolean}
        state: {$ref: "#/components/schemas/AppState"}
        finalStatus: {$ref: "#/components/schemas/FinalStatus"}
        settled: {type: boolean, description: "It has ended, its processes are gone and its logs are complete."}
        held: {type: boolean, description: It is granted nothing until it is released.}
        mayChange: {type: boolean, description: "The caller may kill, hold and move it. Only the reading of one application states this."}
        needs: {type: array, description: Its submission's `after` and `afterEach`., items: {$ref: "#/components/schemas/AppID"}}
        retryOf: {$ref: "#/components/schemas/AppID"}
        taskChange: {$ref: "#/components/schemas/TaskChange"}
        diagnostics: {type: string}
        trackingUrl: {type: string}
        progress: {type: number, format: double, description: From 0 to 1.}
        submittedAt: {type: string, format: date-time}
        startedAt: {type: string, format: date-time, description: When it was first granted a container.}
        workStartedAt: {type: string, format: date-time, description: When it was first granted one besides its master's.}
        endedAt: {type: string, format: date-time}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        tasks: {$ref: "#/components/schemas/TaskCounts"}
        used: {$ref: "#/components/schemas/Total"}
        containers: {type: integer, description: "How many it holds, its master's included."}
        waiting: {type: integer, description: How many it has asked for and not yet been granted.}
        usage: {$ref: "#/components/schemas/Usage"}
        missing: {$ref: "#/components/schemas/Missing"}
        warnings: {type: array, description: The first ten that differ., items: {$ref: "#/components/schemas/Warning"}}
    Missing:
      type: object
      description: What the nodes say its completed containers produced, and the server does not have. It is absent when all is there.
      properties:
        outputBytes: {type: integer, format: int64, description: Of stdout and stderr.}
        results: {type: integer, description: How many containers' results.}
    Warning:
      type: object
      description: The diagnostics of containers that succeeded all the same.
      required: [text, count, containerId]
      properties:
        text: {type: string}
        count: {type: integer, description: How many containers ended with this text.}
        containerId: {$ref: "#/components/schemas/ContainerID"}
        task: {$ref: "#/components/schemas/TaskIndex"}
    AppList:
      type: object
      required: [apps]
      properties:
        apps: {type: array, items: {$ref: "#/components/schemas/App"}}
        nextPage: {type: string}
        counts: {$ref: "#/components/schemas/AppCounts"}
    AppCounts:
      type: object
      description: The applications on all pages that have not ended.
      x-go-type-skip-optional-pointer: false
      required: [running, waiting]
      properties:
        running: {type: integer}
        waiting: {type: integer, description: "Those that are not yet RUNNING, are held, or wait for containers and have none but their master's."}
    Attempt:
      type: object
      description: One run of the master. Only the owner and administrators see the `host` and `port` that it registered.
      required: [id, number, state, startedAt]
      properties:
        id: {type: string, example: appattempt_1767225600000_0001_000001}
        number: {type: integer}
        state: {type: string, enum: [SCHEDULED, LAUNCHED, RUNNING, FINISHED, FAILED, KILLED]}
        masterContainerId: {$ref: "#/components/schemas/ContainerID"}
        host: {type: string}
        port: {type: integer}
        nodeId: {$ref: "#/components/schemas/NodeID"}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        diagnostics: {type: string}
    TaskCounts:
      type: object
      description: Counts tasks, not tries. A failed task that is running again counts as running.
      required: [total, running, succeeded, failed]
      properties:
        total: {type: integer}
        skipped: {type: integer, description: Those of the total that were never meant to run.}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
    Tasks:
      type: object
      description: No index is in two of `running`, `succeeded` and `failed`. A success is never undone.
      required: [running, succeeded, failed]
      properties:
        running: {type: array, items: {$ref: "#/components/schemas/TaskRange"}}
        succeeded: {type: array, items: {$ref: "#/components/schemas/TaskRange"}}
        failed: {type: array, items: {$ref: "#/components/schemas/TaskRange"}}
        stopped: {type: array, description: "Tasks in none of those that have had a try stopped, as by a kill or a preemption.", items: {$ref: "#/components/schemas/TaskRange"}}
        settled: {type: boolean, description: "The application has settled, so these are final."}
        withResults: {type: array, description: The tasks whose node says that their last try handed in results., items: {$ref: "#/components/schemas/TaskRange"}}
    Usage:
      type: object
      description: The sum over its completed containers.
      required: [containers, preempted, memoryMiBSeconds, vcoreSeconds, cpuSeconds, peakMemoryMiB]
      properties:
        containers: {type: integer}
        preempted: {type: integer}
        memoryMiBSeconds: {type: number, format: double}
        vcoreSeconds: {type: number, format: double}
        customSeconds: {type: object, additionalProperties: {type: number, format: double}}
        cpuSeconds: {type: number, format: double, description: Really used.}
        peakMemoryMiB: {type: integer, format: int64, description: The highest of any container but the master's.}
    AskCheck:
      type: object
      additionalProperties: false
      required: [ask]
      properties:
        name: {type: string, description: "The application's name, for placement rules.", maxLength: 200}
        priority: {$ref: "#/components/schemas/Priority"}
        master: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "The size of its master, if it is to be managed."}
        explain: {type: boolean, description: Also say whether it would start now.}
        queue: {type: string, maxLength: 1000}
        ask: {$ref: "#/components/schemas/Ask"}
      example: {explain: true, ask: {id: workers, count: 4, resources: {memoryMiB: 512, vcores: 1}}}
    AskVerdict:
      type: object
      required: [queue, resources, fitsSomeNode, largestAllocation]
      properties:
        queue: {type: string, description: Where the application would go.}
        resources: {$ref: "#/components/schemas/Resources"}
        fitsSomeNode: {type: boolean, description: "If not, the ask waits until a suitable node joins."}
        explanation:
          allOf: [{$ref: "#/components/schemas/Explanation"}]
          x-go-type-skip-optional-pointer: false
        largestAllocation: {$ref: "#/components/schemas/Total"}

    Verdict:
      type: string
      description: NEVER means not until the cluster, the configuration or the ask changes.
      enum: [NOT_WAITING, NOT_YET, NEVER, ENDED]
    Explanation:
      type: object
      required: [summary, verdict, cause, waits]
      properties:
        summary: {type: string, description: One sentence on what binds most.}
        verdict: {$ref: "#/components/schemas/Verdict"}
        cause: {$ref: "#/components/schemas/Cause"}
        waits: {type: array, description: "The first kinds of waiting ask (5 to 20, by the size of the cluster), in the order of their turns.", items: {$ref: "#/components/schemas/Wait"}}
    Wait:
      type: object
      description: Why an ask, and any others like it, waits.
      required: [askId, waiting, resources, verdict, summary, cause]
      properties:
        askId: {type: string}
        waiting: {type: integer}
        resources: {$ref: "#/components/schemas/Resources"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        summary: {type: string}
        cause: {$ref: "#/components/schemas/Cause"}
        ahead: {type: array, description: The first applications whose turn comes earlier., items: {$ref: "#/components/schemas/Rival"}}
        remedy: {$ref: "#/components/schemas/Remedy"}
        estimatedStart: {type: string, format: date-time, description: Only where time limits allow an estimate.}
    Cause:
      type: object
      description: The check that decided.
      required: [code, diagnostic]
      properties:
        code: {type: string, description: A stable name., example: master_share}
        diagnostic: {type: string, description: One line.}
        details: {type: string}
        resource: {type: string, description: The resource that the numbers count. Memory is in MiB.}
        numbers: {type: object, description: "Such as asked, used, limit and available.", additionalProperties: {type: number, format: double}}
        setting: {type: string, description: The setting that binds.}
        setAt: {type: string, description: "The queue that states it, or `default`."}
    Rival:
      type: object
      required: [appId, user, queue, waiting]
      properties:
        appId: {$ref: "#/components/schemas/AppID"}
        user: {type: string}
        queue: {type: string}
        waiting: {type: integer}
    Remedy:
      type: object
      description: The smallest change with which the same checks pass now.
      required: [summary]
      x-go-type-skip-optional-pointer: false
      properties:
        summary: {type: string}
        queue: {type: string}
        priority: {$ref: "#/components/schemas/Priority"}
        ask: {allOf: [{$ref: "#/components/schemas/Ask"}], description: The ask to make instead., x-go-type-skip-optional-pointer: false}
    Activity:
      type: object
      description: One entry of the tree queue, application, request, nodes.
      required: [level, name, state]
      properties:
        level: {type: string, enum: [QUEUE, APP, REQUEST, NODES]}
        name: {type: string, description: "A queue's path, an application's id, an ask's id or a node's name."}
        priority: {$ref: "#/components/schemas/Priority"}
        state: {type: string, enum: [ACCEPTED, SKIPPED, REJECTED, ALLOCATED, RESERVED]}
        cause: {$ref: "#/components/schemas/Cause"}
        count: {type: integer, description: "The nodes that share the cause, or the containers of a request."}
        nodes: {type: array, description: The first of those nodes., items: {type: string}}
        children: {type: array, items: {$ref: "#/components/schemas/Activity"}}
        omitted: {type: integer, description: Children left out to keep the tree small.}
    ActivityTree:
      type: object
      required: [at, root]
      properties:
        at: {type: string, format: date-time}
        root: {$ref: "#/components/schemas/Activity"}
    RecordingRequest:
      type: object
      additionalProperties: false
      required: [rounds]
      properties:
        rounds: {type: integer, minimum: 1, maximum: 20}
        app: {$ref: "#/components/schemas/AppID"}
        node: {$ref: "#/components/schemas/NodeID"}
      example: {rounds: 5}
    Recording:
      type: object
      required: [rounds, remaining]
      properties:
        rounds: {type: array, items: {$ref: "#/components/schemas/ActivityTree"}}
        remaining: {type: integer}
    ConfigPreview:
      type: object
      required: [queues, started, preempted, stranded]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        started: {type: array, items: {$ref: "#/components/schemas/AppEffect"}}
        preempted: {type: array, items: {$ref: "#/components/schemas/AppEffect"}}
        stranded: {type: array, description: "Their queue is gone, or an ask of theirs could never be granted.", items: {$ref: "#/components/schemas/AppEffect"}}
    AppEffect:
      type: object
      required: [appId, name, user, queue, containers]
      properties:
        appId: {$ref: "#/components/schemas/AppID"}
        name: {type: string}
        user: {type: string}
        queue: {type: string}
        containers: {type: integer}
        reason: {type: string}

    ContainerState: {type: string, enum: [ALLOCATED, STARTING, RUNNING, COMPLETED]}
    Reason:
      type: string
      description: |
        Why a container ended, with its exit code.

        - The command: SUCCEEDED (0), FAILED (its own code, or 128 plus the signal), LAUNCH_FAILED (126, 127
          or -1000), COLLECT_FAILED (its own code, or -1000), OUT_OF_MEMORY (-104), TIME_LIMIT (-105), OUT_OF_DISK (-109).
        - No longer wanted: RELEASED (-100), STOPPED (-105), APP_ENDED (-107).
        - Taken by the system, so ask again: EXPIRED, LOST and NODE_LOST (-100), DISKS_FAILED (-101),
          PREEMPTED (-102), NODE_DRAINED (-106).
      enum: [SUCCEEDED, FAILED, LAUNCH_FAILED, COLLECT_FAILED, OUT_OF_MEMORY, OUT_OF_DISK, TIME_LIMIT, RELEASED, STOPPED, APP_ENDED, EXPIRED, LOST, NODE_LOST, DISKS_FAILED, PREEMPTED, NODE_DRAINED]
    Container:
      type: object
      description: |
        Only the owner, the master and administrators see `diagnostics`, `measurements` and `resultsSha256`. That hash and
        the counts of bytes are what its node says it produced, whatever the server has kept.
      required: [id, appId, askId, nodeId, resources, state, grantedAt]
      properties:
        id: {$ref: "#/components/schemas/ContainerID"}
        appId: {$ref: "#/components/schemas/AppID"}
        askId: {type: string}
        nodeId: {$ref: "#/components/schemas/NodeID"}
        resources: {$ref: "#/components/schemas/Resources"}
        gpus: {type: array, items: {type: string}}
        master: {type: boolean}
        task: {$ref: "#/components/schemas/TaskIndex"}
        state: {$ref: "#/components/schemas/ContainerState"}
        stopping: {type: boolean, description: Its node has been told to stop it.}
        gang: {type: boolean}
        timeLimitMs: {type: integer, format: int64}
        partition: {type: string}
        wantedAt: {type: string, format: date-time, description: When its master asked for it.}
        grantedAt: {type: string, format: date-time}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
        reason: {$ref: "#/components/schemas/Reason"}
        diagnostics: {type: string}
        peakMemoryMiB: {type: integer, format: int64}
        cpuSeconds: {type: number, format: double}
        measurements: {$ref: "#/components/schemas/Measurements"}
        stdoutBytes: {$ref: "#/components/schemas/ByteCount"}
        stderrBytes: {$ref: "#/components/schemas/ByteCount"}
        logFileBytes: {$ref: "#/components/schemas/ByteCount"}
        resultsSha256: {$ref: "#/components/schemas/SHA256"}
    ContainerList:
      type: object
      required: [containers]
      properties:
        containers: {type: array, items: {$ref: "#/components/schemas/Container"}}
        nextPage: {type: string}
    ContainerStart:
      type: object
      additionalProperties: false
      required: [launch]
      properties:
        launch: {$ref: "#/components/schemas/Launch"}
        task: {$ref: "#/components/schemas/TaskIndex"}
      example: {launch: {command: [sh, -c, "echo hello"]}}

    TrackingURL: {type: string, description: The master's own web page., maxLength: 2000, pattern: "^(https?://.*)?$"}
    MasterRegistration:
      type: object
      additionalProperties: false
      properties:
        trackingUrl: {$ref: "#/components/schemas/TrackingURL"}
        host: {type: string, description: Where the master's own clients can reach it., maxLength: 255}
        port: {type: integer, minimum: 0, maximum: 65535}
      example: {}
    MasterRegistered:
      type: object
      required: [appId, attemptId, attempt, queue, largestAllocation, containers, asks, tasks, expiryMs]
      properties:
        appId: {$ref: "#/components/schemas/AppID"}
        attemptId: {type: string}
        attempt: {type: integer}
        queue: {type: string}
        largestAllocation: {$ref: "#/components/schemas/Total"}
        containers:
          type: array
          description: What the application holds besides its master, earlier attempts' containers included. Their completions follow as events.
          items: {$ref: "#/components/schemas/Container"}
        asks: {type: array, description: This attempt's asks so far., items: {$ref: "#/components/schemas/AskStatus"}}
        tasks: {$ref: "#/components/schemas/Tasks"}
        expiryMs: {type: integer, format: int64, description: Silence for this long fails the attempt.}
    Ask:
      type: object
      description: |
        A wish for containers of one kind. Under one id only `count` can change. Repeats must state the
        same `resources`, and may leave out the rest.
      additionalProperties: false
      required: [id, count, resources]
      properties:
        id: {type: string, description: Chosen by the master., minLength: 1, maxLength: 128}
        count:
          type: integer
          description: |
            The total ever wanted under this id in this attempt, so a repeat cannot allocate twice. Raise it
            to replace a container. Lowering it cancels what still waits, and takes nothing back.
          minimum: 0
          maximum: 100000000
        resources: {$ref: "#/components/schemas/Resources"}
        priority: {type: integer, description: Higher goes first within the application., minimum: -1000000, maximum: 1000000}
        gang: {type: boolean, description: Grant all the waiting containers together or none.}
        timeLimitMs:
          allOf: [{$ref: "#/components/schemas/Millis"}]
          description: Stop each container this long after its grant. Work with a limit can run in room held for others. One above the lifetime that the queue sets is refused.
        placement: {$ref: "#/components/schemas/Placement"}
        launch:
          allOf: [{$ref: "#/components/schemas/Launch"}]
          description: Start each container with this as it is granted.
          x-go-type-skip-optional-pointer: false
        tasks:
          type: array
          description: Task indexes, given to the grants in this order. `count` cannot exceed their number.
          maxItems: 100000
          items: {$ref: "#/components/schemas/TaskRange"}
      example: {id: workers, count: 4, resources: {memoryMiB: 512, vcores: 1}, launch: {command: [hostname]}}
    AskStatus:
      type: object
      required: [id, wanted, granted, waiting]
      properties:
        id: {type: string}
        wanted: {type: integer}
        granted: {type: integer}
        waiting: {type: integer}
    Start:
      type: object
      description: Ignored for a container that is already started or has ended.
      additionalProperties: false
      required: [containerId, launch]
      properties:
        containerId: {$ref: "#/components/schemas/ContainerID"}
        launch: {$ref: "#/components/schemas/Launch"}
        task: {$ref: "#/components/schemas/TaskIndex"}
    Resize:
      type: object
      description: A new size for a container. Growing waits for room on its node.
      additionalProperties: false
      required: [containerId, resources]
      properties:
        containerId: {$ref: "#/components/schemas/ContainerID"}
        resources: {$ref: "#/components/schemas/Resources"}
    AllocateRequest:
      type: object
      additionalProperties: false
      properties:
        seq: {allOf: [{$ref: "#/components/schemas/Sequence"}], description: Rises with each call. A call below the highest seen changes nothing.}
        ack: {allOf: [{$ref: "#/components/schemas/Sequence"}], description: The `cursor` of the last reply that was handled.}
        waitMs: {$ref: "#/components/schemas/WaitMs"}
        asks: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Ask"}}
        start: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Start"}}
        release:
          type: array
          description: Give these back. One that is started completes when its processes are gone.
          maxItems: 10000
          items: {$ref: "#/components/schemas/ContainerID"}
        resize: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Resize"}}
        blacklist:
          type: array
          description: Nodes and racks to avoid. It replaces the list before.
          maxItems: 10000
          items: {$ref: "#/components/schemas/Label"}
          x-go-type-skip-optional-pointer: false
        avoid:
          type: array
          description: Nodes to keep off where possible, the least wanted first. The server heeds as many as leave a place for what waits. It replaces the list before.
          maxItems: 1000
          items: {$ref: "#/components/schemas/Label"}
          x-go-type-skip-optional-pointer: false
        progress: {type: number, format: double, minimum: 0, maximum: 1, x-go-type-skip-optional-pointer: false}
      example: {waitMs: 5000, asks: [{id: workers, count: 4, resources: {memoryMiB: 512, vcores: 1}}]}
    AllocateReply:
      type: object
      description: |
        At most 5,000 events. Each has a rising `event` number: drop any at or below a cursor that you have
        handled. For one container, handle the lists in the order granted, started, resized, warned, completed.
      required: [cursor, granted, started, completed, asks, headroom]
      properties:
        cursor: {$ref: "#/components/schemas/Sequence"}
        granted: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        started: {type: array, description: A container that ends at once may appear only as completed., items: {$ref: "#/components/schemas/Started"}}
        resized: {type: array, items: {$ref: "#/components/schemas/Resized"}}
        warned: {type: array, items: {$ref: "#/components/schemas/PreemptionWarning"}}
        completed: {type: array, items: {$ref: "#/components/schemas/Completion"}}
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeChange"}}
        asks:
          type: array
          description: The asks named in the request or in `granted`, and up to 100 others that still wait.
          items: {$ref: "#/components/schemas/AskStatus"}
        headroom: {$ref: "#/components/schemas/Total"}
        shutdown: {$ref: "#/components/schemas/Shutdown"}
        resync:
          type: boolean
          description: The server was restored to a time before `ack`. Register again, and carry on from what that returns.
        token: {type: string, description: A renewed token to use from now on.}
    Grant:
      type: object
      required: [event, id, askId, nodeId, resources]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
        askId: {type: string}
        nodeId: {$ref: "#/components/schemas/NodeID"}
        nodeAddress: {type: string, description: Where other containers can reach the node.}
        port: {type: integer, description: "For a member of a gang, a port that no other container on the node has been given."}
        resources: {$ref: "#/components/schemas/Resources"}
        gpus: {type: array, items: {type: string}}
        task: {$ref: "#/components/schemas/TaskIndex"}
    Started:
      type: object
      required: [event, id]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
    Resized:
      type: object
      required: [event, id, resources]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
        resources: {$ref: "#/components/schemas/Resources"}
    PreemptionWarning:
      type: object
      description: The container will be preempted at the deadline, unless room comes free first.
      required: [event, id, deadline]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
        deadline: {type: string, format: date-time}
    Completion:
      type: object
      required: [event, id, askId, nodeId, exitCode, reason, askAgain]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
        askId: {type: string}
        nodeId: {$ref: "#/components/schemas/NodeID"}
        task: {$ref: "#/components/schemas/TaskIndex"}
        exitCode: {type: integer}
        reason: {$ref: "#/components/schemas/Reason"}
        askAgain: {type: boolean, description: "The system took it away, so its work is still to do."}
        diagnostics: {type: string}
        peakMemoryMiB: {type: integer, format: int64}
        cpuSeconds: {type: number, format: double}
    NodeChange:
      type: object
      required: [event, id, state]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/NodeID"}
        state: {$ref: "#/components/schemas/NodeState"}
    Shutdown:
      type: object
      description: The attempt is over and the master must exit. Later calls get 401 with the code `attempt_ended`.
      required: [reason]
      x-go-type-skip-optional-pointer: false
      properties:
        reason: {type: string}
    Finish:
      type: object
      additionalProperties: false
      required: [finalStatus]
      properties:
        finalStatus: {type: string, enum: [SUCCEEDED, FAILED, KILLED]}
        diagnostics: {type: string, maxLength: 16384}
        trackingUrl: {$ref: "#/components/schemas/TrackingURL"}
      example: {finalStatus: SUCCEEDED}

    NodeState: {type: string, enum: [RUNNING, UNHEALTHY, DECOMMISSIONING, DECOMMISSIONED, LOST, SHUTDOWN]}
    Containment:
      type: string
      description: How a node holds containers to their limits.
      enum: [CGROUP_V2, CGROUP_V1, BEST_EFFORT]
    NodeRegistration:
      type: object
      additionalProperties: false
      required: [name, resources]
      properties:
        name: {$ref: "#/components/schemas/NodeID"}
        resources: {$ref: "#/components/schemas/Resources"}
        secret:
          type: string
          description: Proves at a later registration that the name is this agent's. Without one, the name is free again once the node is lost.
          minLength: 16
          maxLength: 200
        instance: {type: string, description: "Tells apart two agents that share a `secret`. With another value than the last, the call gets 429 for up to 3 s, and then 409 `node_in_use` if the first agent still answers.", maxLength: 64}
        gpus: {type: array, description: "One id for each card in `resources`. The default is 0, 1 and so on.", maxItems: 256, items: {$ref: "#/components/schemas/Label"}}
        rack: {type: string, maxLength: 255}
        partition: {type: string, maxLength: 255}
        attributes: {type: object, maxProperties: 100, additionalProperties: {type: string, maxLength: 255}}
        onlyUser: {type: string, description: Send this node only this user's containers., maxLength: 64}
        address: {type: string, description: Where containers on other nodes can reach it. The default is its name., maxLength: 255}
        containment: {$ref: "#/components/schemas/Containment"}
        version: {type: string, maxLength: 100}
        features: {$ref: "#/components/schemas/Features"}
      example: {name: worker-1, resources: {memoryMiB: 65536, vcores: 16}}
    NodeRegistered:
      type: object
      required: [id, token, cursor, expiryMs]
      properties:
        id: {$ref: "#/components/schemas/NodeID"}
        token: {type: string}
        cursor:
          allOf: [{$ref: "#/components/schemas/Sequence"}]
          description: The first `ack` of an agent that has none higher. It covers every start that the node has reported.
        expiryMs: {type: integer, format: int64, description: Silence for this long loses the node.}
    Heartbeat:
      type: object
      additionalProperties: false
      properties:
        seq: {allOf: [{$ref: "#/components/schemas/Sequence"}], description: Rises with each call. A call below the highest seen changes nothing.}
        ack: {allOf: [{$ref: "#/components/schemas/Sequence"}], description: The `cursor` of the last reply whose starts are recorded.}
        waitMs: {$ref: "#/components/schemas/WaitMs"}
        full:
          type: boolean
          description: "`containers` is all that the node has. An unlisted one whose start `ack` covers is gone."
        containers:
          type: array
          description: Changes. Repeat each until a call that carries it is answered.
          maxItems: 50000
          items: {$ref: "#/components/schemas/ContainerReport"}
        health: {$ref: "#/components/schemas/Health"}
        leaving: {type: boolean, description: The node is shutting down for good. What it still holds is lost.}
      example: {waitMs: 30000, containers: [{id: container_1767225600000_0001_01_000002, state: COMPLETED, exitCode: 0}]}
    Health:
      type: object
      description: An unhealthy node keeps its containers and gets no new ones.
      additionalProperties: false
      required: [healthy]
      x-go-type-skip-optional-pointer: false
      properties:
        healthy: {type: boolean}
        report: {type: string, maxLength: 4096}
    Measurements:
      type: object
      description: |
        A container's life from its start, in steps of `stepMs`, of which the last may be shorter. The two lists have an
        item for each step. Steps begin at 5 s, and double whenever there would be more than 60.
      additionalProperties: false
      x-go-type-skip-optional-pointer: false
      properties:
        now: {$ref: "#/components/schemas/Sample"}
        stepMs: {type: integer, format: int64, minimum: 0, maximum: 1000000000000}
        memoryMiB:
          type: array
          description: The most that a sample saw. Cached files do not count.
          maxItems: 60
          items: {type: integer, format: int64, minimum: 0, maximum: 1073741824}
        vcores:
          type: array
          description: How many cores were busy, on average.
          maxItems: 60
          items: {type: number, format: double, minimum: 0, maximum: 1000000000000}
    Sample:
      type: object
      description: What a running container has used in about the last second.
      additionalProperties: false
      x-go-type-skip-optional-pointer: false
      required: [memoryMiB, vcores]
      properties:
        memoryMiB: {type: integer, format: int64, minimum: 0, maximum: 1073741824}
        vcores: {type: number, format: double, minimum: 0, maximum: 1000000000000}
    ContainerReport:
      type: object
      description: A completion states how much the container wrote and the hash of its results, so that any loss on the way shows.
      additionalProperties: false
      required: [id, state]
      properties:
        id: {$ref: "#/components/schemas/ContainerID"}
        state: {type: string, enum: [RUNNING, COMPLETED]}
        exitCode: {type: integer, minimum: -1000, maximum: 2147483647}
        cause:
          type: string
          description: |
            What ended it. EXITED is by itself, and STOPPED on a stop order, whatever the exit code.
            The default is STOPPED if there was such an order, and otherwise EXITED.
          enum: [EXITED, STOPPED, LAUNCH_FAILED, COLLECT_FAILED, OUT_OF_MEMORY, OUT_OF_DISK, DISKS_FAILED, LOST]
        diagnostics: {type: string, maxLength: 4096}
        peakMemoryMiB: {type: integer, format: int64, minimum: 0, maximum: 1073741824}
        cpuSeconds: {type: number, format: double, minimum: 0, maximum: 1000000000000}
        measurements: {$ref: "#/components/schemas/Measurements"}
        stdoutBytes: {$ref: "#/components/schemas/ByteCount"}
        stderrBytes: {$ref: "#/components/schemas/ByteCount"}
        logFileBytes: {$ref: "#/components/schemas/ByteCount"}
        resultsSha256: {$ref: "#/components/schemas/SHA256"}
    HeartbeatReply:
      type: object
      description: |
        At most 5,000 orders. Drop a start whose `event` is at or below a cursor that you have handled.
        Handle starts first. Report a stop for an unknown container as COMPLETED with the cause STOPPED.
      required: [cursor, start, stop]
      properties:
        cursor: {$ref: "#/components/schemas/Sequence"}
        start: {type: array, items: {$ref: "#/components/schemas/StartOrder"}}
        stop: {type: array, items: {$ref: "#/components/schemas/ContainerID"}}
        resize: {type: array, items: {$ref: "#/components/schemas/Resized"}}
        deadlines: {type: array, items: {$ref: "#/components/schemas/DeadlineOrder"}}
        streams: {type: array, items: {$ref: "#/components/schemas/StreamOrder"}}
        measure:
          type: array
          description: Report each of these again, with its `measurements`. Only a node with the feature `measure` is asked.
          items: {$ref: "#/components/schemas/ContainerID"}
        resync: {type: boolean, description: Send a `full` report.}
        token: {type: string, description: A renewed token to use from now on.}
    DeadlineOrder:
      type: object
      description: When the server now means to stop a container. The node only times the launch's `stopNotice` by it.
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/ContainerID"}
        timeLeftMs: {type: integer, format: int64, description: "Without it, there is no deadline any more."}
    StreamOrder:
      type: object
      description: Call `answerStream`, unless you have handled a cursor at or above `event`.
      required: [event, id, containerId, kind]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {type: string}
        containerId: {$ref: "#/components/schemas/ContainerID"}
        kind: {$ref: "#/components/schemas/StreamKind"}
        port: {type: integer}
        revoked: {type: boolean, description: "Do not dial. The earlier stream with this `id` has ended with its token, so end its command."}
    StreamKind:
      type: string
      description: "`attach` reaches the container's own input or terminal, `exec` runs another command in it, and `forward` reaches a port."
      enum: [attach, exec, forward]
    StreamHello:
      type: object
      required: [client]
      properties:
        client: {type: string, description: "A random name for the caller. A new one takes a terminal over, and is sent its recent output.", maxLength: 64}
        resume: {type: boolean, description: "This caller has been welcomed before, so nothing is to be started or taken over."}
        command: {type: array, description: "With `exec`, the program and its arguments.", items: {type: string}}
        stdin: {type: boolean, description: "With `exec`, the command reads input."}
        terminal:
          allOf: [{$ref: "#/components/schemas/TerminalSize"}]
          description: The caller's size. With `exec`, it also asks for a terminal.
          x-go-type-skip-optional-pointer: false
        term: {type: string, description: "With `exec`, the value for TERM."}
    StreamRefusal:
      type: object
      required: [code, detail]
      properties:
        code: {type: string, description: "`ended`, `taken_over`, `cannot_run`, `cannot_connect`, `too_many` or `unsupported`."}
        detail: {type: string}
        exitCode: {type: integer, description: "With `cannot_run`, what a shell would give."}
    TerminalSize:
      type: object
      additionalProperties: false
      required: [rows, columns]
      properties:
        rows: {type: integer, minimum: 1, maximum: 65535}
        columns: {type: integer, minimum: 1, maximum: 65535}
    StartOrder:
      type: object
      required: [event, id, appId, attemptId, user, submittedAt, resources, launch]
      properties:
        event: {$ref: "#/components/schemas/Sequence"}
        id: {$ref: "#/components/schemas/ContainerID"}
        appId: {$ref: "#/components/schemas/AppID"}
        attemptId: {type: string}
        user: {type: string}
        submittedAt: {type: string, format: date-time}
        resources: {$ref: "#/components/schemas/Resources"}
        gpus: {type: array, items: {type: string}}
        launch: {$ref: "#/components/schemas/Launch"}
        task: {$ref: "#/components/schemas/TaskIndex"}
        taskCount: {type: integer}
        timeLeftMs: {type: integer, format: int64, description: "Until the server means to stop it, if it does."}
        attached: {type: boolean, description: "While the server holds output back, let the container wait instead of dropping any."}
        masterToken: {type: string, description: Only for a master. It goes into a file that its user alone can read.}
    Node:
      type: object
      required: [id, name, state, resources, used, containers, rack, registeredAt, reported]
      properties:
        id: {$ref: "#/components/schemas/NodeID"}
        name: {type: string}
        state: {$ref: "#/components/schemas/NodeState"}
        resources: {$ref: "#/components/schemas/Resources"}
        used: {$ref: "#/components/schemas/Total"}
        containers: {type: integer}
        gpus: {type: array, items: {type: string}}
        rack: {type: string}
        partition: {type: string}
        attributes: {type: object, additionalProperties: {type: string}}
        onlyUser: {type: string}
        address: {type: string}
        containment: {$ref: "#/components/schemas/Containment"}
        version: {type: string}
        features: {$ref: "#/components/schemas/Features"}
        healthReport: {type: string}
        drained: {type: boolean, description: "It gets no work until it is resumed. This lasts while it is lost or shut down, and after."}
        drainReason: {type: string}
        drainDeadline: {type: string, format: date-time}
        registeredAt: {type: string, format: date-time}
        lastHeardAt: {type: string, format: date-time}
        duplicateRefusedAt: {type: string, format: date-time, description: When a second agent with a copy of this node's identity was last turned away.}
        reported: {type: boolean, description: It has been heard from since the server started. Until then it gets nothing.}
    NodeList:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        nextPage: {type: string}
    DrainRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string, maxLength: 1000}
        withinMs:
          type: integer
          format: int64
          description: Stop what still runs after this long. Without it, containers may run to their end.
          minimum: 0
          maximum: 3153600000000
          x-go-type-skip-optional-pointer: false
        keepDeadline: {type: boolean, description: "Without `withinMs`, leave an earlier drain's deadline as it is, instead of cancelling it."}
      example: {reason: new disks, withinMs: 600000}

    LogName:
      type: string
      description: "`stdout`, `stderr`, or `files/` and the path of a file under `<LOG_DIR>`."
      pattern: "^(stdout|stderr|files/.+)$"
      maxLength: 1024
    GapCause:
      type: string
      description: |
        Why bytes are missing. CAPPED: they lay between the head and the tail that are kept of a log. REMOVED: they were
        deleted from the server, as when it makes room. DAMAGED: what the server stored is spoilt. NODE_DISK: the server was away,
        and the node's disk could not hold them. LOST: the node says that they were written, and the server does not have them.
      enum: [CAPPED, REMOVED, DAMAGED, NODE_DISK, LOST]
    OutputChunk:
      type: object
      description: Bytes of one log, sent in order.
      required: [containerId, name, offset]
      properties:
        containerId: {$ref: "#/components/schemas/ContainerID"}
        name: {$ref: "#/components/schemas/LogName"}
        offset: {type: integer, format: int64, description: Where `data` begins among all the bytes ever written to the log.}
        data: {type: string, format: byte, description: At most 1 MiB.}
        size: {type: integer, description: "In place of `data`, this many bytes follow the line as they are."}
        skip: {type: boolean, description: The node no longer has what the server lacks before `offset`. `cause` says why.}
        cause: {$ref: "#/components/schemas/GapCause"}
        version: {type: integer, format: int64, description: Rises when a file is rewritten. Its log then begins again at offset 0.}
    OutputReceipt:
      type: object
      required: [logs]
      properties:
        logs: {type: array, items: {$ref: "#/components/schemas/LogPosition"}}
    LogPosition:
      type: object
      required: [containerId, name, next]
      properties:
        containerId: {$ref: "#/components/schemas/ContainerID"}
        name: {$ref: "#/components/schemas/LogName"}
        next: {type: integer, format: int64, description: The offset to send from. It lags when an attached reader is slow.}
        closed: {type: boolean, description: The server wants no more of this log.}
        version: {type: integer, format: int64, description: The version that the server has.}
    OutputEvent:
      type: object
      description: Bytes, a gap, a container's completion or the end of the stream. One with none of these only keeps the connection alive.
      properties:
        cursor: {type: string}
        containerId: {$ref: "#/components/schemas/ContainerID"}
        task: {$ref: "#/components/schemas/TaskIndex"}
        master: {type: boolean}
        name: {$ref: "#/components/schemas/LogName"}
        data: {type: string, format: byte}
        size: {type: integer, description: "With `raw`, this many bytes follow the line."}
        missed: {type: integer, format: int64, description: "This many bytes of the log are missing here. With no `containerId`, they could be any container's."}
        cause: {$ref: "#/components/schemas/GapCause"}
        total: {type: integer, format: int64, description: "With `end`: what the bytes and gaps of all events from the very beginning add up to. It is left out with `task` and `trimmed`."}
        completed: {allOf: [{$ref: "#/components/schemas/Reason"}], description: "The container has ended, and no more of its bytes follow."}
        end: {type: boolean, description: "Nothing follows. With `follow`, the application has settled."}
    LogList:
      type: object
      required: [logs]
      properties:
        logs: {type: array, description: "`files/(unknown)` stands for lost bytes of log files whose names are lost too.", items: {$ref: "#/components/schemas/Log"}}
    Log:
      type: object
      required: [name, written, kept]
      properties:
        name: {$ref: "#/components/schemas/LogName"}
        written: {type: integer, format: int64, description: "Bytes that the container wrote, as its node says."}
        kept: {type: integer, format: int64, description: Bytes that can be read.}

    Cluster:
      type: object
      required: [version, scheduler, startedAt, capacity, used, nodes, apps, containers, gate, caller]
      properties:
        version: {type: string}
        scheduler: {type: string, enum: [fifo, capacity, fair]}
        startedAt: {type: string, format: date-time}
        capacity: {$ref: "#/components/schemas/Total"}
        used: {$ref: "#/components/schemas/Total"}
        nodes: {type: integer}
        apps: {type: integer, description: Those that have not settled.}
        containers: {type: integer}
        gate: {$ref: "#/components/schemas/Gate"}
        caller: {$ref: "#/components/schemas/Token"}
    EventKind:
      type: string
      description: "`reset` means that events were missed, so that the follower must list what it needs again."
      enum: [app, container, node, reset]
    ClusterEvent:
      type: object
      required: [kind, at]
      properties:
        kind: {$ref: "#/components/schemas/EventKind"}
        at: {type: string, format: date-time}
        id: {type: string, description: "The application, container or node."}
        state: {type: string, description: "Its new state, or REMOVED."}
        appId: {$ref: "#/components/schemas/AppID"}
        nodeId: {$ref: "#/components/schemas/NodeID"}
        user: {type: string}
        queue: {type: string}
        finalStatus: {$ref: "#/components/schemas/FinalStatus"}
        settled: {type: boolean}
        task: {$ref: "#/components/schemas/TaskIndex"}
        reason: {$ref: "#/components/schemas/Reason"}
        exitCode: {type: integer, x-go-type-skip-optional-pointer: false}
    Gate:
      type: object
      description: After a start, nothing is granted or preempted until the known nodes have reported or `recovery.wait` has passed.
      required: [open, waitingFor]
      properties:
        open: {type: boolean}
        waitingFor: {type: integer, description: Nodes that have not reported.}
        opensBy: {type: string, format: date-time}
    Queue:
      type: object
      required: [path, state, leaf, ordering, guarantee, max, fairShare, used, pending, apps]
      properties:
        path: {type: string, example: root.dev.eng}
        state: {type: string, enum: [RUNNING, STOPPED, DRAINING]}
        leaf: {type: boolean, description: Applications run only in leaves.}
        ordering: {type: string}
        weight: {type: number, format: double}
        guarantee: {$ref: "#/components/schemas/Total"}
        max: {$ref: "#/components/schemas/Total"}
        fairShare: {$ref: "#/components/schemas/Total"}
        used: {$ref: "#/components/schemas/Total"}
        pending: {$ref: "#/components/schemas/Total"}
        apps: {type: integer}
        partitions:
          type: array
          description: The same figures for each node partition, since each is shared out by itself. Those above are their sums.
          items: {$ref: "#/components/schemas/QueuePartition"}
    QueuePartition:
      type: object
      required: [name, guarantee, max, fairShare, used, pending]
      properties:
        name: {type: string, description: Empty for the nodes that are in no partition.}
        guarantee: {$ref: "#/components/schemas/Total"}
        max: {$ref: "#/components/schemas/Total"}
        fairShare: {$ref: "#/components/schemas/Total"}
        used: {$ref: "#/components/schemas/Total"}
        pending: {$ref: "#/components/schemas/Total"}
        recentUseSeconds: {$ref: "#/components/schemas/RecentUse"}
        users:
          type: array
          description: Those who have an application in this leaf, or have used it recently, by name.
          items: {$ref: "#/components/schemas/QueueUser"}
    QueueUser:
      type: object
      required: [name, weight, max, used, recentUseSeconds]
      properties:
        name: {type: string}
        weight: {type: number, format: double}
        max: {$ref: "#/components/schemas/Total"}
        used: {$ref: "#/components/schemas/Total"}
        recentUseSeconds: {$ref: "#/components/schemas/RecentUse"}
    RecentUse:
      type: number
      format: double
      description: |
        Past use, as so many seconds of the whole partition, in the resource of which that is most.
        It halves with each `recentUse.halfLife`. Divided by the weight, it breaks ties, or decides where the ordering is `recent-use`.
    UsageReport:
      type: object
      required: [to, rows]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
    UsageRow:
      type: object
      required: [queue, user, apps, containers, vcoreHours, memoryGiBHours, gpuHours, usedCpuHours, usedMemoryGiBHours]
      properties:
        queue: {type: string}
        user: {type: string}
        apps: {type: integer}
        containers: {type: integer}
        vcoreHours: {type: number, format: double}
        memoryGiBHours: {type: number, format: double}
        gpuHours: {type: number, format: double}
        usedCpuHours: {type: number, format: double, description: Known once a container has completed.}
        usedMemoryGiBHours: {type: number, format: double, description: Each completed container's peak times its time.}
    QueueList:
      type: object
      required: [queues]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    Config:
      type: object
      additionalProperties: false
      required: [yaml]
      properties:
        yaml: {type: string, description: The text of a configuration file., maxLength: 4194304}
      example: {yaml: "queues: [{name: prod, guarantee: 60%}, {name: dev, guarantee: 40%}]"}

    Member:
      type: object
      description: One server of a cluster.
      required: [id, leader, voter, reachable]
      properties:
        id: {type: string}
        url: {type: string, description: Where clients reach it. It is known only while it answers.}
        peerAddress: {type: string, description: Where the other servers reach it.}
        leader: {type: boolean}
        voter: {type: boolean, description: False until it has caught up for the first time.}
        reachable: {type: boolean, description: It has just answered the leader.}
        lag: {type: integer, format: int64, description: "How many of the cluster's writes it has yet to receive, as of its last answer to the leader."}
        version: {type: string}
    ServerList:
      type: object
      required: [servers]
      properties:
        servers: {type: array, items: {$ref: "#/components/schemas/Member"}}
    ServerJoin:
      type: object
      additionalProperties: false
      required: [id, peerAddress]
      properties:
        id: {$ref: "#/components/schemas/Label"}
        peerAddress: {type: string, description: Where the other servers reach it., maxLength: 300}
        dialledHost: {type: string, description: The name under which it knows the server that it calls., maxLength: 300}
      example: {id: server-2, peerAddress: "server-2.example:8089"}
    ServerJoined:
      type: object
      required: [trust, leaderPeerAddress]
      properties:
        trust: {type: string, description: The secret certificate and key by which the servers know each other.}
        leaderPeerAddress: {type: string, description: Where the new server must be able to reach the leader.}

    TokenRole: {type: string, description: A monitor reads only metrics and events., enum: [admin, user, monitor, join]}
    TokenRequest:
      type: object
      additionalProperties: false
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/TokenRole"}
        user: {$ref: "#/components/schemas/UserName"}
        groups: {type: array, description: For queue ACLs., maxItems: 64, items: {$ref: "#/components/schemas/UserName"}}
        validForMs:
          type: integer
          format: int64
          description: The default is 90 days, or 24 hours for a join token.
          minimum: 1
          maximum: 315360000000
        replacesNode:
          type: string
          description: For a join token. Its agent may take the name of this node when that is lost or shut down. It is good for no other name.
          minLength: 1
          maxLength: 255
      example: {role: user, user: analyst, groups: [science]}
    Token:
      type: object
      required: [id, role, createdAt, expiresAt]
      properties:
        id: {type: string}
        role: {$ref: "#/components/schemas/TokenRole"}
        user: {type: string}
        groups: {type: array, items: {type: string}}
        replacesNode: {type: string}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
    IssuedToken:
      type: object
      required: [token, info]
      properties:
        token: {type: string, description: "A JWT. Its claim `ca`, if present, is the SHA-256 in hex of the certificate of the server's own CA."}
        info: {$ref: "#/components/schemas/Token"}
    TokenList:
      type: object
      required: [tokens]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        nextPage: {type: string}
    SignInLink:
      type: object
      required: [path, expiresAt]
      properties:
        path: {type: string, description: Relative to the server's URL.}
        expiresAt: {type: string, format: date-time}
    KeyRotation:
      type: object
      additionalProperties: false
      properties:
        retireAfterMs:
          type: integer
          format: int64
          description: Refuse what older keys signed after this long. Without it, those tokens last until they expire. Zero also replaces the CA of the server.
          minimum: 0
          maximum: 315360000000
          x-go-type-skip-optional-pointer: false
      example: {}
    Key:
      type: object
      required: [id, createdAt]
      properties:
        id: {type: string}
        createdAt: {type: string, format: date-time}
    AuditEntry:
      type: object
      required: [at, user, action, target]
      properties:
        at: {type: string, format: date-time}
        user: {type: string}
        action: {type: string, example: app.kill}
        target: {type: string}
        detail: {type: string}
    AuditList:
      type: object
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        nextPage: {type: string}
