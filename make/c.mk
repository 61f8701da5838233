.PHONY: header install uninstall test-c test-c-library test-rust-example lint-c

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

LINUX_STATIC_NEEDS := -lpthread -ldl -lm -lrt -lutil

# build.rs puts the same soname into the library.
ifeq ($(shell uname -s),Darwin)
SONAME := libspillway.0.dylib
STATIC_NEEDS := -liconv
else
SONAME := libspillway.so.0
STATIC_NEEDS := $(LINUX_STATIC_NEEDS)
endif

header: library ## Regenerate include/spillway.h
	cp "$$(ls -t target/release/build/spillway-shuffle-*/out/spillway.h | head -n 1)" include/

# The libraries are files here, so that `sudo make install` needs no Cargo after `make library`.
CORE_SOURCES := Cargo.toml Cargo.lock build.rs $(shell find src -name '*.rs')
target/release/libspillway.a: $(CORE_SOURCES)
	$(MAKE) library
	touch $@

install: target/release/libspillway.a ## Install the C library (PREFIX, LIBDIR, DESTDIR)
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 include/spillway.h "$(DESTDIR)$(INCLUDEDIR)/"
	install -m 644 target/release/libspillway.a "$(DESTDIR)$(LIBDIR)/"
	install -m 755 target/release/$(SHARED_LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	$(if $(filter macos,$(HOST_OS)),install_name_tool -id "$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/$(SONAME)")
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/$(SHARED_LIBRARY)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	  -e 's|@VERSION@|$(VERSION)|' -e 's|@STATIC_NEEDS@|$(STATIC_NEEDS)|' \
	  make/spillway.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/spillway.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/spillway.pc"

uninstall: ## Remove what `make install` installed
	rm -f "$(DESTDIR)$(INCLUDEDIR)/spillway.h"
	for file in libspillway.a $(SONAME) $(SHARED_LIBRARY) pkgconfig/spillway.pc; do \
	  rm -f "$(DESTDIR)$(LIBDIR)/$$file" || exit; \
	done

C_BUILD := target/c
C_WARNINGS := -Wall -Wextra -Werror -pedantic
C_FLAGS := -std=c99 -g -O1 $(C_WARNINGS) -Iinclude
C_TESTS := $(C_FLAGS) -pthread -DEXPECTED_VERSION='"$(VERSION)"' $(wildcard tests/c/*.c)
C_LINK := -L$(C_BUILD) -lspillway -Wl,-rpath,'$(CURDIR)/$(C_BUILD)'

# Valgrind also sees inside the library, so it is the first choice. MEMCHECK=asan picks the other.
MEMCHECK ?= $(shell valgrind -q true >/dev/null 2>&1 && echo valgrind || echo asan)
VALGRIND := valgrind -q --error-exitcode=1 --fair-sched=try --leak-check=full \
  --errors-for-leak-kinds=definite,indirect --show-leak-kinds=definite,indirect

test: test-c test-rust-example
lint: lint-c

test-c: test-c-library
	$(CC) $(C_FLAGS) examples/release.c $(C_LINK) -o $(C_BUILD)/release
	$(C_BUILD)/release $(C_BUILD) | diff examples/release.out -
	$(CC) $(C_TESTS) $(C_LINK) -o $(C_BUILD)/tests
	$(C_BUILD)/tests
	if [ $(MEMCHECK) = valgrind ]; then \
	  $(VALGRIND) $(C_BUILD)/tests >/dev/null; \
	elif echo 'int main(void) { return 0; }' | $(CC) -fsanitize=address -xc - -o $(C_BUILD)/asan; then \
	  $(CC) -fsanitize=address $(C_TESTS) $(C_LINK) -o $(C_BUILD)/asan && $(C_BUILD)/asan >/dev/null; \
	else \
	  echo 'Memory was not checked: install Valgrind or AddressSanitizer.'; \
	fi

# Lays the library out as an installation does, and checks what it exports and needs.
test-c-library: library
	mkdir -p $(C_BUILD)
	ln -sf ../release/$(SHARED_LIBRARY) $(C_BUILD)/$(SONAME)
	ln -sf $(SONAME) $(C_BUILD)/$(SHARED_LIBRARY)
	$(if $(filter linux,$(HOST_OS)),sh tests/c/exports.sh $(C_BUILD)/$(SONAME))
	if command -v $(firstword $(CXX)) >/dev/null; then \
	  $(CXX) -std=c++17 $(C_WARNINGS) -Iinclude tests/c/header.cpp $(C_LINK) -o $(C_BUILD)/header && $(C_BUILD)/header; \
	else \
	  echo 'The header was not tried as C++: $(CXX) is missing.'; \
	fi

test-rust-example:
	$(CARGO) run -q --locked --all-features --example release target | diff examples/release.out -

lint-c:
	$(CC) -fsyntax-only $(C_FLAGS) -xc include/spillway.h
	$(CXX) -fsyntax-only -std=c++17 $(C_WARNINGS) -xc++ include/spillway.h
	$(CC) -fsyntax-only $(C_TESTS) examples/release.c
	$(CARGO) clippy --locked --no-default-features --features c-api -- -D warnings
	$(CARGO) clippy --locked --no-default-features --features jni -- -D warnings
