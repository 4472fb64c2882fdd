# Each target installs what it needs. All but `lint`, `check`, `ecosystem`, `docs` and `dist` need root.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/playbooks/collections
BIN := .venv/bin
RUNS := 3

.PHONY: check test stories test-all faults ecosystem demo bench bench-apps bench-route bench-window bench-scale lint docs dist tools
.NOTPARALLEL:

check: lint
	$(BIN)/pytest tests/unit

test: lint
	$(BIN)/molecule test
	$(BIN)/pytest tests/unit tests/integration -m "not slow"

stories: tools
	$(BIN)/pytest tests/stories
	$(BIN)/molecule test --scenario-name incident_1_two_nodes_out

test-all: lint ecosystem
	$(BIN)/molecule test --all --exclude own_cluster
	$(BIN)/pytest tests/unit tests/integration tests/stories tests/scenarios tests/cores tests/faults tests/scale

ecosystem: tools
	$(BIN)/pytest tests/ecosystem

faults: tools
	$(BIN)/pytest tests/faults --capture=no

demo:
	@tests/lab/lab demo

# COMMAND is a shell command to time as well. It comes through the environment, so that make leaves its words alone.
bench:
	@tests/lab/lab bench --runs=$(RUNS) "$$BENCH_COMMAND"
bench: export BENCH_COMMAND := $(value COMMAND)

bench-apps:
	@tests/lab/lab bench-apps

bench-route:
	@tests/lab/lab bench-route --runs=$(RUNS)

bench-window:
	@tests/lab/lab bench-window --runs=$(RUNS)

bench-scale:
	@tests/lab/lab bench-scale

lint: tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint

docs: tools
	PYTHONPATH=. $(BIN)/python tests/tools/reference.py

dist: tools
	$(BIN)/ansible-galaxy collection build --force --output-path dist

tools:
	@tests/make-venv
