# Each target first installs what it needs and this machine lacks (see .ci/install).
# ARGS is passed on: make run ARGS='--listen 127.0.0.1:9000', make e2e ARGS=tests/e2e/salt.

VENV := .venv/bin
SOURCES = git ls-files --cached --others --exclude-standard
SHELL_SCRIPTS = $(shell $(SOURCES) | xargs grep -lsE '^\#!/.*[/ ](ba)?sh$$' --exclude='*.rs' --exclude='*.md' --exclude='*.py')
TYPED_PYTHON = $(shell $(SOURCES) 'deploy/*.py')

.PHONY: run demo test e2e lint memory fuzz sqlx bench deb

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

deb:
	@.ci/install deb
	cargo build --locked --release
	deploy/deb/build target/release/holdfast target/deb
