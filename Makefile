PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN = $(VENV)/bin
# The directory of training and measuring data. docs/students.md and benchmarks/gpu.py list its files.
DATA ?= data
# uv compiles no bytecode, so Python must cache that of the modules that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install-dev test test-gpu lint students

demo: $(VENV)/installed
	$(BIN)/xsearch index examples/catalog.parquet --currency EUR --index indexes/default
	$(BIN)/xsearch query "draadloze koptelefoon" -k 3 --index indexes/default
	$(BIN)/xsearch query "simsiz qulaqlıq" -k 3 --index indexes/default
	$(BIN)/xsearch query "беспроводные наушники" -k 3 --index indexes/default
	$(BIN)/xsearch query "wireless headphones" -k 3 --index indexes/default
	@echo
	@echo "To search in a browser, run  $(BIN)/xsearch serve  and open http://127.0.0.1:8000/"

install-dev: $(VENV)/installed-dev

# Idle threads must not spin, because two test processes share the cores.
test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q xsearch distill
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-gpu: $(VENV)/installed-dev
	$(BIN)/pytest -m gpu
	$(BIN)/python benchmarks/gpu.py $(wildcard $(DATA))

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

students: student-nl student-az student-ru

# A later --pairs overrides the weight that an earlier one gave the same file.
student-%: $(VENV)/installed-dev
	$(BIN)/xsearch distill --lang $* --from-scratch --out xsearch/students/$* --notes distill/credits.md $(DISTILL) \
	    --pairs '$(DATA)/pairs/$*=1' \
	    --pairs '$(DATA)/pairs/$*/wiktionary*=2' --pairs '$(DATA)/pairs/$*/cldr*=2' \
	    $(PAIRS_$*) \
	    --pairs 'glossaries=6' --pairs '$(DATA)/english-queries.parquet=2'

SHARED_PAIRS = --pairs '$(DATA)/pairs/$*/shop-*=5' --pairs '$(DATA)/pairs/$*/tatoeba*=0.4' \
    --pairs '$(DATA)/pairs/$*/*-ui*=0'
PAIRS_az = $(SHARED_PAIRS)
PAIRS_ru = --pairs '$(DATA)/pairs/ru/shopify-categories*=4' --pairs '$(DATA)/pairs/ru/shopify-attributes*=1' \
    --set rows=60000
PAIRS_nl = $(SHARED_PAIRS) --pairs '$(DATA)/pairs/nl/shopify-categories*=4' --pairs '$(DATA)/pairs/nl/shopify-attributes*=2' \
    --pairs '$(DATA)/pairs/nl/shopify-descriptions*=0.5' --pairs '$(DATA)/pairs/nl/wordnet*=0.6' \
    --pairs '$(DATA)/pairs/nl/libreoffice-*=0' --set draws=9000000

$(BIN)/python:
	@$(PYTHON) -c '' || { echo "xsearch needs Python $$(cat .python-version). Install it, or set PYTHON to its path."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# The development dependencies take over 8 GB. uv downloads and unpacks them in parallel, which pip does not.
$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@ $(VENV)/installed
