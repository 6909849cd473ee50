.PHONY: bench bench-cluster bench-programs

bench-programs:
	$(Q)util/install-packages build lab test
	$(Q)$(MAKE) -j$(JOBS) all
	$(Q)$(MAKE) -j$(JOBS) BUILD=$(BUILD)/plain SANITIZE=-O2 host

BENCH_CLUSTER = IBLAB_BUILD=$(BUILD) $(PYTHON) tests/bench/cluster.py $(CLUSTER)

bench: bench-programs ## Compare speed with Debian's iPXE; BENCH="--help" lists the options
	$(Q)IBLAB_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py $(BENCH)
	$(if $(BENCH),,$(Q)$(BENCH_CLUSTER))

bench-cluster: bench-programs ## Time up to 500 nodes by HTTP and multicast; takes CLUSTER="--help"
	$(Q)$(BENCH_CLUSTER)
