# The calls that nfs_wire.h takes over.
$(BUILD)/unit/fetch/test_nfs $(BUILD)/fuzz/fuzz_nfs: CORE_LIBS += $(addprefix -Xlinker --wrap=, \
	$(addprefix rdma_,route_to_ipv4 connect close expose withdraw send receive) \
	$(addprefix tcp_,connect_reserved close send receive))
$(BUILD)/fuzz/fuzz_nfs: $(BUILD)/fuzz/objects/tests/unit/fetch/nfs_peer.o
