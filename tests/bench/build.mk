.PHONY: bench

bench: ## Compare speed with Debian's iPXE; BENCH="--help" lists the options
	$(Q)util/install-packages build lab test
	$(Q)$(MAKE) -j$(JOBS) all
	$(Q)$(MAKE) -j$(JOBS) BUILD=$(BUILD)/plain SANITIZE=-O2 host
	$(Q)IBLAB_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py $(BENCH)
