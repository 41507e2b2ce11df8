PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
GRADER := $(BIN)/grader
READY := .venv/.ready

only_todo := $(if $(TODO),--todo $(TODO))
only_assignment := $(if $(ASSIGNMENT),--assignment $(ASSIGNMENT))
sample_class := examples/class --assignment $(or $(ASSIGNMENT),warmup) \
	--roster examples/roster.csv --policy examples/policy.toml --gradebook examples/gradebook.csv
classroom := $(only_assignment) $(if $(ROSTER),--roster "$(ROSTER)") \
	$(if $(POLICY),--policy "$(POLICY)") $(if $(GRADEBOOK),--gradebook "$(GRADEBOOK)")
SUBMISSIONS ?= $(wildcard submissions)

.PHONY: help setup test-student watch hint reset submit demo grade release test lint bench

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' Makefile

setup: $(READY) ## Build .venv; every other target does this when needed

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	@echo "Setting up .venv; this takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

test-student: setup ## Public checks on exercises/ [TODO=3.2]
	@$(GRADER) check $(only_todo) $(only_assignment)

watch: setup ## Check again on every save [TODO=3.2]
	@$(GRADER) watch $(only_todo) $(only_assignment)

hint: setup ## One more hint each time: TODO=3.2
	@$(GRADER) hint $(or $(TODO),$(error Say which TODO, as in: make hint TODO=1.1))

reset: setup ## Put back one stub, keeping a backup: TODO=3.2
	@$(GRADER) reset $(or $(TODO),$(error Say which TODO, as in: make reset TODO=1.1))

submit: setup ## Pack exercises/ in a zip to hand in
	@$(GRADER) submit $(only_assignment)

demo: setup ## The demo and its figures [TREE=solutions]
	@$(BIN)/python -m demo $(TREE)

grade: setup ## Grade a class [SUBMISSIONS= ASSIGNMENT= ROSTER= POLICY= GRADEBOOK=]
ifeq ($(SUBMISSIONS),)
	@echo "There is no submissions/ folder, so this is the invented class in examples/."
	@$(GRADER) grade $(sample_class) --out build/grades
else
	@echo "Grading $(SUBMISSIONS)"
	@$(GRADER) grade "$(SUBMISSIONS)" $(classroom) --out build/grades
endif

release: setup ## Handout, nbgrader course, Gradescope zips [ASSIGNMENT= EXCHANGE=]
	@$(GRADER) release --out build/release $(only_assignment) $(if $(EXCHANGE),--exchange "$(EXCHANGE)")

test: setup ## Prove the course sound, and test the grader
	$(GRADER) verify
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile

lint: setup ## ruff, mypy, the import rules, and exercises/ against solutions/
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(GRADER) generate --check

bench: setup ## Time the grader beside nbgrader and a cold pytest
	$(BIN)/python -m benchmarks.speed
