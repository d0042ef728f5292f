version: "2"

run:
  build-tags: [spark, recipes]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/bobbin-cluster/bobbin]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^cluster\.State\b', msg: add a method to core/service }
        - { pattern: '^engine\.(Call|Engine\.(Do|Allocate|Heartbeat|AwaitApp|History))$', msg: add a method to core/service }
        - { pattern: '^service\.Service\.(Engine|Logs|Files|Backups|Servers)$', msg: only the wiring touches the service's parts }
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        core:
          files: ["**/core/**", "!$test"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/handlers, desc: core depends on no other layer }
            - { pkg: github.com/bobbin-cluster/bobbin/persistence, desc: core depends on no other layer }
            - { pkg: github.com/bobbin-cluster/bobbin/clients, desc: core depends on no other layer }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd, desc: core depends on no other layer }
            - { pkg: github.com/labstack/echo, desc: HTTP belongs in handlers }
            - { pkg: github.com/golang-jwt/jwt, desc: tokens belong in handlers }
            - { pkg: go.etcd.io/bbolt, desc: storage belongs in persistence }
        scheduler-parts:
          files: ["$all", "!**/core/scheduler/**", "!**/core/explain/**"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core/scheduler/, desc: only the scheduler and its explanations know its parts }
        cluster-parts:
          files: ["$all", "!**/core/cluster/**"]
          list-mode: lax
          allow: [github.com/bobbin-cluster/bobbin/core/cluster/tasks] # which also reads history
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core/cluster/, desc: only the cluster knows its parts }
        below-cluster:
          files: ["**/core/cluster/*/*.go", "**/core/protocol/**"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core/scheduler, desc: only the cluster itself drives the scheduler }
        scheduler:
          files: ["**/core/scheduler/**", "!$test"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core/explain, desc: the scheduler has no wording }
            - { pkg: github.com/bobbin-cluster/bobbin/core/cluster, desc: the scheduler knows no protocol }
            - { pkg: github.com/bobbin-cluster/bobbin/core/protocol, desc: the scheduler knows no protocol }
        explain:
          files: ["**/core/explain/**", "!$test"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core/scheduler$, desc: explanations read the ledger and the checks and change nothing }
        handlers:
          files: ["**/handlers/**", "!**/handlers/ui/**", "!$test"]
          list-mode: lax
          allow: [github.com/bobbin-cluster/bobbin/clients/api]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/persistence, desc: handlers reach storage through the service }
            - { pkg: github.com/bobbin-cluster/bobbin/core/engine, desc: handlers reach the state through the service }
            - { pkg: github.com/bobbin-cluster/bobbin/clients, desc: handlers share only the wire types with clients }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd, desc: nothing depends on the wiring }
        ui: # a client of the API, which also reads and retries the jobs of `bobbin run`
          files: ["**/handlers/ui/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/bobbin-cluster/bobbin/clients/api
            - github.com/bobbin-cluster/bobbin/clients/client
            - github.com/bobbin-cluster/bobbin/clients/batch$
            - github.com/bobbin-cluster/bobbin/clients/batch/submit
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/persistence, desc: handlers reach storage through the service }
            - { pkg: github.com/bobbin-cluster/bobbin/core/engine, desc: handlers reach the state through the service }
            - { pkg: github.com/bobbin-cluster/bobbin/clients, desc: handlers share only the wire types with clients }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd, desc: nothing depends on the wiring }
        persistence:
          files: ["**/persistence/**"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/handlers, desc: persistence depends only on core }
            - { pkg: github.com/bobbin-cluster/bobbin/clients, desc: persistence depends only on core }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd, desc: nothing depends on the wiring }
        cli:
          files: ["**/cmd/bobbin/cli/{command,render,flagtype}/**"]
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/jobs, desc: the base of the command line knows no topic }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/apps, desc: the base of the command line knows no topic }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/admin, desc: the base of the command line knows no topic }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/access, desc: the base of the command line knows no topic }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/simulation, desc: the base of the command line knows no topic }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/daemons, desc: the base of the command line knows no topic }
        clients:
          files: ["**/clients/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/bobbin-cluster/bobbin/core/fault
            - github.com/bobbin-cluster/bobbin/core/ids
            - github.com/bobbin-cluster/bobbin/core/lazy
            - github.com/bobbin-cluster/bobbin/core/pause
            - github.com/bobbin-cluster/bobbin/core/resource
            - github.com/bobbin-cluster/bobbin/core/strictyaml
            - github.com/bobbin-cluster/bobbin/core/taskset
            - github.com/bobbin-cluster/bobbin/core/words
          deny:
            - { pkg: github.com/bobbin-cluster/bobbin/core, desc: clients know only the wire types and leaf values }
            - { pkg: github.com/bobbin-cluster/bobbin/handlers, desc: clients know only the wire types and leaf values }
            - { pkg: github.com/bobbin-cluster/bobbin/persistence, desc: clients know only the wire types and leaf values }
            - { pkg: github.com/bobbin-cluster/bobbin/cmd, desc: nothing depends on the wiring }
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path: '^core/|_test\.go$' }
      - { linters: [forbidigo], path: ^cmd/bobbin/server/, text: only the wiring }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
