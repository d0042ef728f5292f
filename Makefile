# The race detector needs cgo, so a machine with no C compiler does without it.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
LINT := go tool -modfile=test/lint/go.mod golangci-lint

.PHONY: build test lint generate generate-go drift bench chaos

build:
	CGO_ENABLED=0 go build -o bin/bobbin ./cmd/bobbin

test:
	go test $(RACE) ./...

chaos:
	go test ./test/chaos -count=1 -v -timeout 30m -args -faults 220

bench:
	go run ./test/bench $(BENCH)

lint:
	go vet ./...
	GOOS=darwin go vet ./...
	$(LINT) run

generate: generate-go generate-clients

generate-go:
	go generate ./...

drift: generate-go
	git diff --exit-code -- '*.gen.go'
	go mod tidy -diff

include test/clients/clients.mk
