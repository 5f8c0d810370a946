.PHONY: build dist test test-slow test-packages test-vm bench stress mutate soak fuzz race vulncheck lint suite

build:
	CGO_ENABLED=0 go build -trimpath -o build/boxenv ./cmd/boxenv

dist:
	.ci/dist.sh

# Installs the tools, lints, and runs the tests that are not in testdata/slow.txt.
test:
	.ci/tools.sh $(MAKE) lint suite

# Those, and all scenarios again with each further bubblewrap.
test-slow:
	.ci/tools.sh go test -count=1 -timeout 1h ./internal/e2e -parallel 3 -part slow

# Installs from the .deb and from a git URL, and has each do the main job.
test-packages: dist
	.ci/tools.sh .ci/packages.sh

# The real claude works in an emulated machine.
test-vm:
	.ci/tools.sh go test -count=1 -timeout 1h -run TestScripts/walls_vm ./internal/e2e -slow

ROWS ?= all
bench:
	.ci/tools.sh .ci/peers.sh go test -count=1 -timeout 1h -v -run TestBench ./internal/e2e -rows '$(ROWS)'

stress:
	.ci/tools.sh go test -count=1 -timeout 1h -v -run TestStress ./internal/e2e -stress

# Takes each protection away, and wants a test to fail.
mutate:
	.ci/tools.sh .ci/mutate.sh

# The random tests, at length.
soak:
	.ci/tools.sh go test -count=1 -timeout 3h -run 'Kill|EveryState|RandomTrees' ./internal/e2e -kills 100 -seeds 100

fuzz:
	.ci/fuzz.sh 10m

# The scenarios run a program that is built with the race detector.
race:
	.ci/tools.sh go build -race -tags netgo,osusergo -o build/boxenv-race ./cmd/boxenv
	.ci/tools.sh go test -race -count=1 $$(go list ./... | grep -v /e2e)
	BOXENV_TEST_PROGRAM=$$PWD/build/boxenv-race .ci/tools.sh go test -count=1 -timeout 1h -run TestScripts ./internal/e2e -parallel 8

VULNDB ?= https://vuln.go.dev
vulncheck:
	.ci/tools.sh go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 -db '$(VULNDB)' ./...

lint:
	! gofmt -l . | grep .
	go vet ./...
	CGO_ENABLED=0 GOARCH=arm64 go vet ./...
	golangci-lint run --build-tags manual
	shellcheck -x .ci/run $$(find . -name '*.sh')

suite:
	go test -count=1 $$(go list ./... | grep -v /e2e$$)
	go test -count=1 -timeout 1h ./internal/e2e -parallel 3 -part quick
