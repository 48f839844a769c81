# A thin front to CMake. Every target first installs what it lacks, and says so.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
VENV ?= build/venv
ORACLES ?= build/oracles
PYTHON = $(VENV)/bin/python
MAKEFLAGS += --no-print-directory

# $(call compile,FOLDER,CMAKE OPTIONS)
define compile
	@mkdir -p $(1)
	@cmake -S . -B $(1) $(2) $(CMAKE_FLAGS) --log-level=WARNING >$(1)/configure.log
	@cmake --build $(1) --parallel $(JOBS)
endef

.PHONY: all demo test sanitize races coverage fuzz lint format bench conformance clean test-tools oracles

all:
	@tools/install-packages.sh build
	$(call compile,build,-DCMAKE_TARGET_MESSAGES=OFF)

demo: all
	@tools/demo.sh build/assay build/demo

test-tools:
	@tools/install-packages.sh build test
	@tools/install-python.sh $(VENV) tests/requirements.txt

test: test-tools
	$(call compile,build,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON)
	ctest --test-dir build --output-on-failure --parallel $(JOBS)
	ASSAY=build/assay $(PYTHON) -m pytest -n $(JOBS)

sanitize: test-tools
	$(call compile,build/sanitize,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON "-DASSAY_SANITIZE=address$(COMMA)undefined")
	ctest --test-dir build/sanitize --output-on-failure --parallel $(JOBS)
	ASSAY=build/sanitize/assay $(PYTHON) -m pytest -n $(JOBS) -m "not optimized"

# The tests whose work is shared among threads: the pool, the network and the server.
THREADED = stats diff hash dump updates scan folders changing_files sources network serve report
races: test-tools
	$(call compile,build/races,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON -DASSAY_SANITIZE=thread)
	ctest --test-dir build/races --output-on-failure --parallel $(JOBS)
	ASSAY=build/races/assay $(PYTHON) -m pytest -n $(JOBS) -m "not optimized" $(THREADED:%=tests/cli/test_%.py)

coverage: test-tools
	$(PYTHON) -m pip install --quiet gcovr
	$(call compile,build/coverage,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
		"-DCMAKE_C_FLAGS=--coverage -fprofile-update=atomic")
	find build/coverage -name '*.gcda' -delete
	ctest --test-dir build/coverage --output-on-failure --parallel $(JOBS)
	ASSAY=build/coverage/assay $(PYTHON) -m pytest -n $(JOBS) --ignore tests/cli/test_install.py
	$(PYTHON) -m gcovr build/coverage --filter src --filter python --merge-lines --txt build/coverage/lines.txt \
		--merge-mode-functions merge-use-line-min --print-summary

FUZZ_SECONDS ?= 60
fuzz: test-tools
	tools/fuzz.sh $(VENV) $(FUZZ_SECONDS) $(ONLY)

lint: test-tools
	@tools/install-packages.sh lint
	$(call compile,build,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON -DASSAY_WERROR=ON)
	tools/lint.sh $(VENV) build

format:
	git ls-files '*.c' '*.h' | xargs clang-format -i
	$(VENV)/bin/ruff format .

oracles:
	@tools/install-oracles.sh $(ORACLES)

bench: oracles
	$(call compile,build,-DCMAKE_TARGET_MESSAGES=OFF -DASSAY_TESTS=ON)
	ASSAY=build/assay LLAMA_CPP=$(ORACLES)/llama.cpp $(ORACLES)/venv/bin/python bench/run.py $(ONLY)

conformance: all oracles
	ASSAY=build/assay LLAMA_CPP=$(ORACLES)/llama.cpp $(ORACLES)/venv/bin/python -m pytest tests/conformance $(ONLY)

clean:
	rm -rf build

COMMA := ,
