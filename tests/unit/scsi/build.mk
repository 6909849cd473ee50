# These programs talk to scripted_peer.c, in place of TCP and of the RDMA connection.
SCRIPTED_PEER_WRAPS := $(foreach name,$(addprefix tcp_,connect send receive close) \
	$(addprefix rdma_,route_to_gid connect close send receive expose withdraw),-Wl,--wrap=$(name))
SCRIPTED_PEER_FUZZERS := $(addprefix $(BUILD)/fuzz/fuzz_,iscsi srp)

$(addprefix $(BUILD)/unit/scsi/test_,iscsi srp) $(SCRIPTED_PEER_FUZZERS): CORE_LIBS += \
	$(SCRIPTED_PEER_WRAPS)
$(SCRIPTED_PEER_FUZZERS): $(call fuzz_objects,tests/unit/scsi/scripted_peer.c)
