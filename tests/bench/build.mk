.PHONY: bench bench-disks bench-cluster bench-programs

bench-programs:
	$(Q)util/install-packages build lab test
	$(Q)$(MAKE) -j$(JOBS) all
	$(Q)$(MAKE) -j$(JOBS) BUILD=$(BUILD)/plain SANITIZE=-O2 host

RUN_BENCH = IBLAB_BUILD=$(BUILD) $(PYTHON) tests/bench/$(1).py
PEER_OPTION = $(if $(PEER),--firmware '$(PEER)')
BENCH_DISKS = $(call RUN_BENCH,remote_disks) $(PEER_OPTION) $(DISKS)
BENCH_CLUSTER = $(call RUN_BENCH,cluster) $(CLUSTER)

bench: bench-programs ## Compare speed with Debian's iPXE, or PEER=FILE; BENCH="--help" lists the options
	$(Q)$(call RUN_BENCH,bench) $(PEER_OPTION) $(BENCH)
	$(if $(BENCH),,$(Q)$(BENCH_DISKS))
	$(if $(BENCH),,$(Q)$(BENCH_CLUSTER))

bench-disks: bench-programs ## Time loaders that read remote disks; takes PEER and DISKS="--help"
	$(Q)$(BENCH_DISKS)

bench-cluster: bench-programs ## Time up to 500 nodes by HTTP and multicast; takes CLUSTER="--help"
	$(Q)$(BENCH_CLUSTER)
