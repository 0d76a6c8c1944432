# Programs that `make test` had to install come after the user's own.
export PATH := $(PATH):$(CURDIR)/target/tools/bin
FUZZ_SECONDS ?= 300
# The newest Kubernetes release that kb-rs knows.
K8S ?= 1.37.2

.PHONY: help
help: ## Show this help
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: ## Scaffold a project, write two rules, and show what they do to a manifest
	cargo build --locked
	KB_RS="$(CURDIR)/target/debug/kb-rs" CARGO_TARGET_DIR="$(CURDIR)/target/projects" bash hack/demo.sh

.PHONY: test
test: tools ## Run every test, behind a real API server where one can be had
	cargo test --locked --workspace

.PHONY: quick
quick: ## Run the unit tests, which take seconds
	cargo test --locked --workspace --lib

.PHONY: tools
tools: ## Install the programs that the tests lack, under target/tools
	@bash hack/tools.sh

.PHONY: lint
lint: ## Check formatting and lints
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo check --locked --workspace --all-targets
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --workspace --lib --all-features --features k8s-openapi/v1_36

.PHONY: lint-extras
lint-extras: fuzz/Cargo.lock ## The same for the benchmark and the fuzz targets, which build apart
	for folder in benches fuzz; do \
	  (cd $$folder && cargo fmt --all --check && cargo clippy --workspace -- -D warnings) || exit; \
	done

.PHONY: fuzz
fuzz: fuzz/Cargo.lock ## Fuzz each target for FUZZ_SECONDS; needs `cargo install --locked cargo-fuzz`
	for target in $$(cargo fuzz list); do \
	  mkdir -p fuzz/corpus/$$target && \
	  cargo fuzz run --sanitizer none $$target fuzz/corpus/$$target fuzz/seeds/$$target -- \
	    -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=10 || exit; \
	done

# The versions that the tests use.
fuzz/Cargo.lock: Cargo.lock
	cp $< $@

.PHONY: ci
ci: ## What CI runs: tests, demo and lints, with nothing skipped and no snapshot left unused
	rm -f target/used-snapshots
	CI=true INSTA_UPDATE=no INSTA_SNAPSHOT_REFERENCES_FILE="$(CURDIR)/target/used-snapshots" $(MAKE) test
	bash hack/unused-snapshots.sh target/used-snapshots
	$(MAKE) demo lint lint-extras

.PHONY: snapshots
snapshots: tools ## Write snapshots/ and docs/commands.md again
	INSTA_UPDATE=always cargo test --locked --workspace --test e2e

.PHONY: apiserver
apiserver: target/kubernetes/$(K8S)/kube-apiserver ## Build kube-apiserver of the release K8S, under target/kubernetes; needs Go

target/kubernetes/%/kube-apiserver:
	bash hack/apiserver.sh $*

.PHONY: catalogue
catalogue: tools apiserver ## Derive the table of built-in kinds from that API server and k8s-openapi
	KUBEBUILDER_ASSETS="$(CURDIR)/target/kubernetes/$(K8S)" cargo run --locked --example catalogue > target/catalogue.tsv
	mv target/catalogue.tsv src/model/catalogue.tsv

.PHONY: wire-types
wire-types: ## Derive the table of each kind's fields from Kubernetes' Go types; needs Go
	mkdir -p target
	go -C tools/wire-types run . < src/model/catalogue.tsv > target/wire_types.txt
	mv target/wire_types.txt src/simulate/apiserver/decode/wire_types.txt

.PHONY: bench
bench: ## Measure everything beside the peers; REVIEWS=DIR swaps in other Pod reviews
	benches/run all

.PHONY: bench-server
bench-server: ## Measure the server's CPU per review beside the peers
	benches/run server
