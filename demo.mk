# `make demo CORPUS=people.txt.xz` trains the demo's runs, two at a time, and slims each as it ends.
# The same command goes on after a stop. To start anew, delete DEMO_WORK and DEMO_NEXT.
#
# Runs of two recipes do not group as seeds, so the new ones wait in DEMO_NEXT until all are there.
# With a copy of that folder, another machine trains only the missing runs.

DEMO_WORK ?= runs/demo
DEMO_NEXT ?= demo-next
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
$(DEMO_NEXT)/wikipedia: SLIM_OPTIONS :=
$(DEMO_NEXT)/wikipedia-balanced: RUN_OPTIONS := --swap-gender 0.5
$(DEMO_NEXT)/wikipedia-near: RUN_OPTIONS := --swap-gender 1 --near engineer,nurse
$(DEMO_NEXT)/wikipedia-seed-%: RUN_OPTIONS = --seed $(@F:wikipedia-seed-%=%)

.PHONY: demo demo-runs

demo: install-train
	@test -n "$(CORPUS)" || { echo "Name a corpus: make demo CORPUS=people.txt.xz" >&2; exit 2; }
	@$(MAKE) -j$(DEMO_AT_ONCE) --keep-going --no-print-directory demo-runs
	@mkdir -p $(DEMO_OUT) $(DEMO_WORK)
	@mv $(DEMO_OUT) $$(mktemp -d $(DEMO_WORK)/former-XXXX)
	@mv $(DEMO_NEXT) $(DEMO_OUT)
	@echo "$(DEMO_OUT) has the new runs. The former ones are in $(DEMO_WORK)."

demo-runs: $(addprefix $(DEMO_NEXT)/,$(DEMO_RUNS))

# A copy gets its name only when it is whole.
$(DEMO_NEXT)/%:
	@mkdir -p $(DEMO_WORK) $(DEMO_NEXT)
	@echo "Making $*. Its progress is in $(DEMO_WORK)/$*.log."
	@$(BIN)/birth-of-bias precompute $(CORPUS) --out $(DEMO_WORK)/$* --threads $(DEMO_THREADS) \
		$(DEMO_RECIPE) $(RUN_OPTIONS) --description "$(DEMO_DESCRIPTION)" 2> $(DEMO_WORK)/$*.log \
		|| { tail -n 1 $(DEMO_WORK)/$*.log >&2; exit 1; }
	@rm -rf $(DEMO_NEXT)/.$*
	@$(BIN)/birth-of-bias slim $(DEMO_WORK)/$* --out $(DEMO_NEXT)/.$* $(SLIM_OPTIONS)
	@mv $(DEMO_NEXT)/.$* $@
	@echo "$@ is ready."
