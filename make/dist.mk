.PHONY: dist test-dist sql-client-setup lint-workflows

DIST := target/dist
NOTICES = $(PORTABLE)/native/META-INF
CYCLONEDX := target/tools/cyclonedx-installed

$(CYCLONEDX): | portable-tools
	$(ZIG_TOOLS)/bin/pip install -q 'cyclonedx-python-lib[json-validation]==11.14.0'
	touch $@

# The folder gets its name last, so a build that fails leaves nothing that looks like a release.
dist: $(CYCLONEDX) ## Fill target/dist with all that a release ships (needs rustup, and Python 3 with venv)
	rm -rf $(DIST) $(DIST).part
	$(MAKE) portable-jars FLINK= JARS=$(DIST).part
	for cpu in $(PORTABLE_CPUS); do \
	  sh make/c-archive.sh $(DIST).part/spillway-$(VERSION)-linux-$$cpu $(VERSION) \
	    $(PORTABLE)/cargo/$$cpu-unknown-linux-gnu/release $(NOTICES) '$(LINUX_STATIC_NEEDS)' || exit; \
	done
	CARGO='$(CARGO)' $(ZIG_TOOLS)/bin/python make/sbom.py $(VERSION) $(COMMIT) $(PORTABLE_TARGETS) \
	  > $(DIST).part/spillway-$(VERSION).cdx.json
	cp CHANGELOG.md $(NOTICES)/* $(DIST).part/
	cd $(DIST).part && sha256sum -- * > SHA256SUMS
	mv $(DIST).part $(DIST)
	@ls $(DIST)

$(DIST)/SHA256SUMS:
	$(MAKE) dist

DIST_FLINKS := 1.20 2.3

# The SQL client needs the gateway, which Flink's Python packages leave out. Any patch release will do.
SQL_GATEWAY_RELEASE := $(subst 1.20.5,1.20.3,$(CLUSTER_FLINK_RELEASE))
sql-client-setup: cluster-home
	ls $(CLUSTER_HOME)/opt/flink-sql-gateway-*.jar >/dev/null 2>&1 || $(MAVEN) -q -N dependency:copy \
	  -Dartifact=org.apache.flink:flink-sql-gateway:$(SQL_GATEWAY_RELEASE) -DoutputDirectory=$(abspath $(CLUSTER_HOME)/opt)

# It builds only if there is no release yet, so the files that are tested are the ones to publish.
test-dist: $(DIST)/SHA256SUMS ## Run SQL on Flink 1.20 and 2.3, and the C example, from target/dist alone (needs pip)
	for flink in $(DIST_FLINKS); do $(MAKE) sql-client-setup CLUSTER_FLINK=$$flink || exit; done
	bash tests/dist/run.sh $(DIST) $(foreach flink,$(DIST_FLINKS),target/flink-$(call flink_release,$(flink)))

ACTIONLINT := target/actionlint/bin/actionlint

$(ACTIONLINT):
	$(call needs,$(MICROMAMBA) --version,micromamba)
	$(MICROMAMBA) create -q -y -p $(abspath target/actionlint) -c conda-forge actionlint=1.7.12 shellcheck

lint-workflows: $(ACTIONLINT) ## Check the GitHub workflows (needs micromamba)
	PATH="$(abspath $(dir $(ACTIONLINT))):$$PATH" actionlint .github/workflows/*.yml
