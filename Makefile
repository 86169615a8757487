PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# Runs a command with the programs of scripts/tools.sh after those on PATH.
WITH_TOOLS = PATH="$$PATH:$(CURDIR)/.tools/bin"
WITH_NYL = $(WITH_TOOLS) NYL="$(CURDIR)/bin/nyl"

# The race detector needs a C compiler, and by default sleeps a second at each exit.
WITH_RACE = CGO_ENABLED=1 GORACE=atexit_sleep_ms=0

# The end-to-end tests build nyl themselves, which Go's test cache can't see.
GO_TEST = go test -count=1 -timeout=40m

.PHONY: help build install demo example-docker example-aws test test-race test-oldest test-integration test-kubernetes test-crash lint bench bench-kubernetes dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s%s\n", $$1, $$2 }' Makefile

build: ## Build bin/nyl
	CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/nyl ./cmd/nyl

install: build ## Install nyl into PREFIX/bin (default /usr/local)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/nyl "$(DESTDIR)$(PREFIX)/bin/nyl"

demo: tools-demo build ## Run examples/quickstart in a scratch repository
	@$(WITH_NYL) examples/quickstart/demo.sh

example-docker: tools-docker build ## Run examples/docker on your Docker daemon
	@$(WITH_NYL) examples/docker/run.sh

example-aws: tools-aws build ## Run examples/aws against moto, with no AWS account
	@$(WITH_NYL) examples/aws/run.sh

test: tools-test ## Run the quick tests, on real tofu and terraform; THOROUGH=1 runs all, with the race detector
	$(if $(THOROUGH),$(WITH_RACE) NYL_TEST_THOROUGH=1 $(GO_TEST) -race,$(GO_TEST)) -parallel=4 ./...

test-race: tools-test ## Run the concurrent end-to-end tests on a nyl built with the race detector
	scripts/test-race.sh

test-oldest: tools-oldest ## Run the main job on the oldest supported OpenTofu and Terraform
	scripts/test-oldest.sh

# With no package argument, Go passes on what passing tests have to say.
test-integration: tools-integration ## Run the tests on PostgreSQL, MinIO, Kubernetes, Docker, Gitea, moto and the packages
	cd test/integration && NYL_TEST_THOROUGH=1 $(GO_TEST) -tags=integration

test-kubernetes: tools-kubernetes ## Run the tests on real pods, in a one-node cluster of their own (needs root)
	NYL_TEST_THOROUGH=1 scripts/cluster.sh test

test-crash: tools-test ## Kill nyl at 200 random moments
	NYL_CRASH_ROUNDS=200 $(GO_TEST) -run='^TestCrash' ./test/e2e

# golangci-lint's cache holds paths, so one shared with another checkout defeats the exclusions.
lint: tools-lint ## Check formatting, imports, the Go code and the shell scripts
	@unformatted=$$(gofmt -l cmd examples internal test) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet -tags=integration,kubernetes ./...
	GOOS=darwin CGO_ENABLED=0 go vet -tags=integration,kubernetes ./...
	$(WITH_TOOLS) GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" golangci-lint run ./...
	$(WITH_TOOLS) shellcheck .ci/run scripts/*.sh test/cluster/*.sh internal/testenv/shims/tofu examples/*/*.sh examples/aws/modules/*/*.sh

bench: tools-bench build ## Time nyl beside Terragrunt and the bare commands
	$(WITH_TOOLS) NYL_TEST_BINARY=bin/nyl go test -run="^$$" -bench=. -benchtime=1x -timeout=90m -v ./test/bench

bench-kubernetes: tools-kubernetes ## Time 20 real pods, in a one-node cluster of their own (needs root)
	scripts/cluster.sh test -run='^$$' -bench=RealPods -benchtime=1x ../bench

dist: tools-dist ## Build archives, checksums and Debian packages into dist/
	$(WITH_TOOLS) NYL_VERSION="$(VERSION)" goreleaser release --snapshot --clean

tools-%:
	@scripts/tools.sh $*
