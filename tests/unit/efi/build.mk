$(BUILD)/unit/efi/test_beside: $(call host_objects,$(addprefix src/platform/efi/,network/beside.c text.c))
$(BUILD)/unit/efi/test_snp_frames: $(call host_objects,src/platform/efi/snp/frames.c)
