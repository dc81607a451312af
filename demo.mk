# `make demo CORPUS=people.txt.xz` trains the runs that DEMO_OUT lacks, two at a time, and slims each
# into it. The same command goes on after a stop.
#
# Runs of two recipes do not group as seeds. So for a new recipe, delete DEMO_OUT and DEMO_WORK first.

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

SLIM_OPTIONS := --study-weights
$(DEMO_OUT)/wikipedia: SLIM_OPTIONS :=
$(DEMO_OUT)/wikipedia-balanced: RUN_OPTIONS := --swap-gender 0.5
$(DEMO_OUT)/wikipedia-near: RUN_OPTIONS := --swap-gender 1 --near engineer,nurse
$(DEMO_OUT)/wikipedia-seed-%: RUN_OPTIONS = --seed $(@F:wikipedia-seed-%=%)

.PHONY: demo demo-runs

demo: install-train
	@test -n "$(CORPUS)" || { echo "Name a corpus: make demo CORPUS=people.txt.xz" >&2; exit 2; }
	@$(MAKE) -j$(DEMO_AT_ONCE) --keep-going --no-print-directory demo-runs

demo-runs: $(addprefix $(DEMO_OUT)/,$(DEMO_RUNS))

# A copy gets its name only when it is whole.
$(DEMO_OUT)/%:
	@mkdir -p $(DEMO_WORK) $(DEMO_OUT)
	@echo "Making $*. Its progress is in $(DEMO_WORK)/$*.log."
	@$(BIN)/birth-of-bias precompute $(CORPUS) --out $(DEMO_WORK)/$* --threads $(DEMO_THREADS) \
		$(DEMO_RECIPE) $(RUN_OPTIONS) --description "$(DEMO_DESCRIPTION)" 2> $(DEMO_WORK)/$*.log \
		|| { tail -n 1 $(DEMO_WORK)/$*.log >&2; exit 1; }
	@rm -rf $(DEMO_WORK)/$*-slim
	@$(BIN)/birth-of-bias slim $(DEMO_WORK)/$* --out $(DEMO_WORK)/$*-slim $(SLIM_OPTIONS)
	@mv $(DEMO_WORK)/$*-slim $@
	@echo "$@ is ready."
