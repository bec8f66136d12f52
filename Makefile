# Each target first installs what it needs and this machine lacks (see .ci/install).
# ARGS is passed on: make run ARGS='--listen 127.0.0.1:9000', make e2e ARGS=tests/e2e/salt.

VENV := .venv/bin
TARGET := $(shell uname -m)-unknown-linux-gnu
PORTABLE := target/$(TARGET)/release/holdfast
SOURCES = git ls-files --cached --others --exclude-standard
SHELL_SCRIPTS = $(shell $(SOURCES) | xargs grep -lsE '^\#!/.*[/ ](ba)?sh$$' --exclude='*.rs' --exclude='*.md' --exclude='*.py')
TYPED_PYTHON = $(shell $(SOURCES) 'deploy/*.py')

.PHONY: run demo test e2e e2e-salt-3006 lint memory fuzz sqlx bench portable deb dist test-packages

run:
	@.ci/install run
	cargo run --locked -- serve $(ARGS)

demo:
	@.ci/install run
	cargo run --locked -- demo $(ARGS)

# Many of these tests wait, for the disk and for time-outs.
test: export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
test:
	@.ci/install test
	cargo test --locked $(ARGS)

e2e:
	@.ci/install e2e
	cargo build --locked
	$(VENV)/pytest $(or $(ARGS),tests/e2e)

e2e-salt-3006:
	@.ci/install e2e-salt-3006
	cargo build --locked
	.venv/salt-3006/bin/pytest $(or $(ARGS),tests/e2e/salt)

bench:
	@.ci/install bench
	cargo build --locked --release
	python3 tests/bench/run.py $(ARGS)

lint:
	@.ci/install lint
	cargo fmt --check
	.ci/sqlx --check clippy --locked --all-targets --all-features -- -D warnings
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	MYPYPATH=deploy/salt:deploy/salt/_utils $(VENV)/mypy --strict --explicit-package-bases $(TYPED_PYTHON)
	rubocop
	shellcheck $(SHELL_SCRIPTS)

memory:
	@.ci/install e2e
	cargo build --locked --release
	MEMORY_FULL=1 HOLDFAST_BIN=target/release/holdfast $(VENV)/pytest -s tests/e2e/memory

fuzz:
	@.ci/install build
	tests/fuzz/run $(ARGS)

sqlx:
	@.ci/install run
	.ci/sqlx

# glibc 2.17 is that of Enterprise Linux 7.
portable:
	@.ci/install portable
	PATH="$(CURDIR)/.venv/zig/bin:$$PATH" cargo zigbuild --locked --release --target $(TARGET).2.17

deb: portable
	@.ci/install deb
	deploy/deb/build $(PORTABLE) target/deb

dist: portable
	@.ci/install dist
	deploy/dist/build $(PORTABLE) target/dist

test-packages: dist
	@.ci/install test-packages
	cargo build --locked
	HOLDFAST_BIN=target/dist/holdfast PYTHONPATH=tests/e2e:tests/e2e/puppet \
		.venv/packages/bin/pytest $(or $(ARGS),tests/packages tests/e2e/puppet/test_puppet_5.py)
