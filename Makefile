# Every target but lock first sets up what this machine lacks: see scripts/setup.py.

BIN = .venv/bin
LOCK = uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --custom-compile-command 'make lock'

.PHONY: up swarm-up images test test-full test-swarm test-engines test-newest soak bench lint lock docker python

up: images
	docker compose up $(ARGS)

swarm-up: images
	scripts/swarm-up.sh $(STACK)

images: docker
	scripts/build.sh

test: lint images
	$(BIN)/pytest -m 'not slow and not long and not nodes' $(ARGS)

test-full: test
	$(BIN)/pytest -m slow $(ARGS)
	$(BIN)/pytest -m long --numprocesses 3 --dist worksteal $(ARGS)

test-swarm: python images
	$(BIN)/pytest tests/e2e/test_swarm*.py $(ARGS)

test-engines: python docker
	scripts/engines.py debian13 scripts/build.sh
	scripts/engines.py debian13 $(BIN)/pytest tests/e2e -m engines $(ARGS)
	scripts/engines.py newest scripts/build.sh
	scripts/engines.py newest $(BIN)/pytest tests/e2e -m 'not long' $(ARGS)
	scripts/engines.py newest $(BIN)/pytest tests/e2e -m long --numprocesses 3 --dist worksteal $(ARGS)

test-newest: python docker
	scripts/engines.py newest scripts/build.sh
	scripts/engines.py newest $(BIN)/pytest tests/e2e -m 'engines and not slow and not long' $(ARGS)

soak: python images
	$(BIN)/pytest -s tests/e2e/soak.py $(ARGS)

bench: python images
	PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

# javac's and gcc's warnings are errors in the images' builds.
lint: python
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/shellcheck .ci/run deploy upgrade */*.sh

lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) --group dev -c requirements.txt -o requirements-dev.txt

docker python:
	@python3 scripts/setup.py $@
