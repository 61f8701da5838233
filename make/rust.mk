.PHONY: library test-rust lint-rust

library: ## Build libspillway for this machine
	$(CARGO) build --locked --release

test-rust:
	$(CARGO) test --locked --all-features

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --all-features --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
