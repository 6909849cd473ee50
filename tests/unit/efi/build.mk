$(BUILD)/unit/efi/test_beside: $(call host_objects,$(addprefix src/platform/efi/,network/beside.c text.c))
