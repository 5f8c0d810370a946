.PHONY: build dist test test-packages bench lint suite

build:
	CGO_ENABLED=0 go build -trimpath -o build/boxenv ./cmd/boxenv

dist:
	.ci/dist.sh

# Installs the tools, then runs every check.
test:
	.ci/tools.sh $(MAKE) lint suite

# Installs from the .deb and from a git URL, and has each do the main job.
test-packages: dist
	.ci/tools.sh .ci/packages.sh

bench:
	.ci/tools.sh go test -count=1 -v -run Beside ./internal/e2e -bench-peers

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	CGO_ENABLED=0 GOARCH=arm64 go vet ./...
	golangci-lint run --build-tags manual
	shellcheck -x .ci/run $$(find . -name '*.sh')

suite:
	go test -count=1 -timeout 30m ./...
