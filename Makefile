PYTHON ?= python3
WEBLATE_PYTHON ?= >=3.12
BIN := .venv/bin
PARALLEL := --numprocesses=auto --maxprocesses=4 --dist=loadfile
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: demo test lint sanitize test-integration test-slow

demo: .venv/installed
	$(BIN)/nmt demo

test: .venv/installed-dev
	$(BIN)/pytest $(PARALLEL)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror nmt/fast/kernels/* tests/fast/*.h

# The kernels' tests, with the kernels built under gcc's sanitizers. Python itself never frees all
# that it takes, so leaks are not looked for.
sanitize: .venv/installed-dev
	CC=gcc NMT_CFLAGS="-O1 -g $(SANITIZERS)" ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	$(BIN)/pytest -m kernels --capture=sys $(PARALLEL)

# Other programs with ours. docs/architecture.md lists the Debian packages that they need.
test-integration: .venv/installed-dev
	npm install --silent --prefix build/mdx @mdx-js/mdx@3 remark-directive remark-frontmatter \
		remark-gfm remark-math
	$(BIN)/uv venv --quiet --allow-existing --python '$(WEBLATE_PYTHON)' build/weblate
	$(BIN)/uv pip install --quiet --python build/weblate 'weblate[postgres]'
	$(BIN)/pytest tests/integration

# Also kernels that are broken on purpose, wheels for every system and emulated processors. Then
# the tests on the oldest dependencies that pyproject.toml allows.
test-slow: test-integration
	$(BIN)/pytest tests/mutations/test_mutations.py --numprocesses=auto --maxprocesses=4
	$(BIN)/pytest tests/wheels/test_wheels.py
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--editable . 'html5lib>=1.1' 'hypothesis>=6.100' 'pytest>=8' 'pytest-xdist>=3.5' \
		'python-docx>=1.1' 'deep-translator>=1.11.4' 'playwright>=1.50' 'translate>=3.8.1' \
		'mkdocs>=1.6' 'pymdown-extensions>=10.12'
	build/lowest/bin/pytest $(PARALLEL)

# The torch release that the documented figures were measured with.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[dev]'
	touch $@ .venv/installed
