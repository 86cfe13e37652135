.PHONY: test lint ci bench generate release

test:
	go test ./...

lint:
	.ci/run format vet lint

ci:
	.ci/run

# Needs the peers: see bench/README.md.
bench:
	bench/build.sh bin
	bin/run $(FLAGS)

# Needs protoc and protoc-gen-go.
generate:
	go generate ./...

release:
	scripts/release
