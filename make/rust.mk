.PHONY: library cli bench-codecs build-rust-tests test-rust lint-rust

library: ## Build libspillway for this machine
	$(CARGO) build --locked --release

build-rust-tests:
	$(CARGO) test --locked --all-features --no-run

test-rust: ## Run the Rust tests
	$(CARGO) test --locked --all-features

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --all-features --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings

cli: ## Build the `spillway` command, as target/cli/release/spillway
	SPILLWAY_COMMIT=$(COMMIT) $(CARGO) build --locked --release --no-default-features --features cli --bin spillway --target-dir target/cli

bench-codecs: ## Measure the codecs and the scatter with Criterion
	$(CARGO) bench --locked --bench write
