.PHONY: portable-jars portable-native portable-tools test-aarch64 check-macos

# Zig compiles and links against the symbols of an old glibc, for either CPU, on any host.
PORTABLE_CPUS := x86_64 aarch64
PORTABLE_GLIBC := 2.17
PORTABLE_TARGETS := $(PORTABLE_CPUS:%=%-unknown-linux-gnu)
PORTABLE := target/portable
JARS := target/jars
ZIG_TOOLS := $(CURDIR)/target/tools
WITH_ZIG = SPILLWAY_COMMIT=$(COMMIT) PATH="$(ZIG_TOOLS)/bin:$$PATH" CARGO_TARGET_DIR=$(PORTABLE)/cargo CARGO_PROFILE_RELEASE_DEBUG=false

# $(call needs,COMMAND,WHAT) stops with a clear message unless the command succeeds.
needs = @$(1) >/dev/null 2>&1 || { echo 'This needs $(2).' >&2; exit 1; }

$(ZIG_TOOLS)/bin/cargo-zigbuild:
	$(call needs,python3 -c 'import ensurepip',Python 3 with venv (Debian: python3-venv))
	python3 -m venv $(ZIG_TOOLS)
	$(ZIG_TOOLS)/bin/pip install -q cargo-zigbuild==0.24.1 ziglang==0.17.1

portable-tools: $(ZIG_TOOLS)/bin/cargo-zigbuild
	$(call needs,readelf --version,readelf (Debian: binutils))
	for target in $(PORTABLE_TARGETS); do \
	  [ -d "$$(rustc --print target-libdir --target $$target)" ] || rustup target add $$target || exit; \
	done

portable-native: portable-tools
	$(WITH_ZIG) $(CARGO) zigbuild --locked --release --lib \
	  $(PORTABLE_TARGETS:%=--target %.$(PORTABLE_GLIBC))
	for cpu in $(PORTABLE_CPUS); do \
	  folder=$(PORTABLE)/native/io/spillway/native/linux-$$cpu; \
	  mkdir -p $$folder && \
	  cp -p $(PORTABLE)/cargo/$$cpu-unknown-linux-gnu/release/libspillway.so $$folder/ && \
	  sh make/check-portable.sh $$folder/libspillway.so $(PORTABLE_GLIBC) || exit; \
	done
	CARGO='$(CARGO)' sh make/notices.sh $(PORTABLE)/native/META-INF $(PORTABLE_TARGETS)

portable-jars: portable-native ## Build the jars for x86-64 and aarch64 Linux with glibc 2.17 or newer
	for flink in $(or $(FLINK),$(FLINKS)); do \
	  $(MAVEN) -q -Dflink=$$flink -Dmaven.test.skip -Dspillway.variant=portable-$$flink \
	    -Dspillway.native='$(CURDIR)/$(PORTABLE)/native' -Dspillway.jars='$(abspath $(JARS))' \
	    -pl plugin -am package || exit; \
	done
	@ls $(JARS)/*.jar

AARCH64_ROOT ?= /usr/aarch64-linux-gnu
QEMU = qemu-aarch64 -L $(AARCH64_ROOT)
AARCH64_C := $(PORTABLE)/c

# The C tests drive the very library that the jars carry. QEMU 9 and newer ignore the page size.
test-aarch64: portable-native ## Run the Rust unit tests and the C tests on an emulated aarch64
	$(call needs,qemu-aarch64 --version,qemu-aarch64 (Debian: qemu-user))
	$(call needs,ls $(AARCH64_ROOT)/lib/libc.so.6,an aarch64 glibc in AARCH64_ROOT (Debian: libc6-arm64-cross))
	mkdir -p $(AARCH64_C)
	cp $(PORTABLE)/native/io/spillway/native/linux-aarch64/libspillway.so $(AARCH64_C)/libspillway.so.0
	$(ZIG_TOOLS)/bin/python -m ziglang cc -target aarch64-linux-gnu.$(PORTABLE_GLIBC) $(C_TESTS) \
	  $(AARCH64_C)/libspillway.so.0 -o $(AARCH64_C)/tests
	for page_bytes in 4096 65536; do \
	  $(QEMU) -p $$page_bytes -E LD_LIBRARY_PATH=$(AARCH64_C) -E RUST_BACKTRACE=0 $(AARCH64_C)/tests || exit; \
	done
	$(WITH_ZIG) CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='$(QEMU)' \
	  cargo-zigbuild test --locked --release --lib --target aarch64-unknown-linux-gnu.$(PORTABLE_GLIBC) -- $(TESTS)

# Nothing is linked, so `true` stands in for the compiler of the C libraries, and no SDK is needed.
check-macos: ## Check the Rust source for macOS
	[ -d "$$(rustc --print target-libdir --target aarch64-apple-darwin)" ] || rustup target add aarch64-apple-darwin
	CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true \
	  $(CARGO) clippy --locked --lib --target aarch64-apple-darwin -- -D warnings
