# `make demo CORPUS=people.txt.xz` trains the demo's runs, two at a time, and slims each as it ends.
# The same command goes on after a stop. To start anew, delete DEMO_WORK.

DEMO_WORK ?= runs/demo
DEMO_OUT ?= assets/demo
DEMO_RECIPE ?= --preset laptop --epochs 3
# With a GPU and many cores, raise both.
DEMO_AT_ONCE ?= 2
DEMO_THREADS ?= 1

DEMO_DESCRIPTION := English Wikipedia articles picked for their many gendered pronouns (1% or more), \
	chiefly life stories and plot summaries. Gender comes up much more often here than in ordinary \
	Wikipedia. Text by Wikipedia contributors, CC BY-SA 3.0.

# In the order in which they are made.
DEMO_RUNS := wikipedia wikipedia-balanced wikipedia-near $(addprefix wikipedia-seed-,1 2 3 4)

# An empty file here says that a run's copy is in DEMO_OUT. Another DEMO_OUT has another folder.
DONE := $(DEMO_WORK)/copied-to$(subst /,-,$(abspath $(DEMO_OUT)))

SLIM_OPTIONS := --study-weights
$(DONE)/wikipedia: SLIM_OPTIONS :=
$(DONE)/wikipedia-balanced: RUN_OPTIONS := --swap-gender 0.5
$(DONE)/wikipedia-near: RUN_OPTIONS := --swap-gender 1 --near engineer,nurse
$(DONE)/wikipedia-seed-%: RUN_OPTIONS = --seed $(subst wikipedia-seed-,,$*)

.PHONY: demo demo-runs

demo: install-train
	@test -n "$(CORPUS)" || { echo "Name a corpus: make demo CORPUS=people.txt.xz" >&2; exit 2; }
	@$(MAKE) -j$(DEMO_AT_ONCE) --keep-going --no-print-directory demo-runs

demo-runs: $(addprefix $(DONE)/,$(DEMO_RUNS))

# A copy is written beside the old run, on the same disk, so that renaming can put it in its place.
$(DONE)/%: STAGE = $(DEMO_OUT)/.$*
$(DONE)/%:
	@mkdir -p $(DONE)
	@echo "Making $*. Its progress is in $(DEMO_WORK)/$*.log."
	@$(BIN)/birth-of-bias precompute $(CORPUS) --out $(DEMO_WORK)/$* --threads $(DEMO_THREADS) \
		$(DEMO_RECIPE) $(RUN_OPTIONS) --description "$(DEMO_DESCRIPTION)" 2> $(DEMO_WORK)/$*.log \
		|| { tail -n 1 $(DEMO_WORK)/$*.log >&2; exit 1; }
	@rm -rf $(STAGE)
	@$(BIN)/birth-of-bias slim $(DEMO_WORK)/$* --out $(STAGE)/new $(SLIM_OPTIONS)
	@test ! -e $(DEMO_OUT)/$* || mv $(DEMO_OUT)/$* $(STAGE)/old
	@mv $(STAGE)/new $(DEMO_OUT)/$*
	@rm -rf $(STAGE)
	@touch $@
	@echo "$(DEMO_OUT)/$* is ready."
