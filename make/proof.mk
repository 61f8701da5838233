.PHONY: loom soak-rust fuzz lint-fuzz

test: loom
lint: lint-fuzz

# The flag would rebuild everything in the usual folder. Only loom's own speed matters here.
loom: ## Check the release races in every order
	RUSTFLAGS='--cfg spillway_loom' $(CARGO) test --locked --no-default-features --lib \
	  --target-dir target/loom --config profile.dev.package.zstd-sys.opt-level=0 \
	  --config profile.dev.package.loom.opt-level=2 -- tests::loom --show-output

soak-rust: ## Race a million operations in each read mode, run 2,000 simulations, and hold 50,000 partitions
	SPILLWAY_SOAK_OPERATIONS=1000000 SPILLWAY_SIMULATIONS=2000 \
	  $(CARGO) test --locked --all-features --test store -- soak:: simulation:: --nocapture
	SPILLWAY_SIMULATIONS=2000 $(CARGO) test --locked --all-features --lib -- encoders::writers_that_stop --nocapture
	SPILLWAY_SEEDS=0..2000 $(CARGO) test --locked --all-features --lib -- remote::tests::simulation
	SPILLWAY_PARTITIONS=50000 \
	  $(CARGO) test --locked --all-features --test store -- thousands_of_finished --nocapture

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))

fuzz: ## Fuzz each target for FUZZ_SECONDS (needs a nightly Rust; installs cargo-fuzz)
	$(CARGO) fuzz --version || $(CARGO) install --locked cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
	  $(CARGO) +nightly fuzz run --debug-assertions --release $$target -- \
	    -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -len_control=0 -timeout=60 -print_final_stats=1 || exit 1; \
	done

lint-fuzz:
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
