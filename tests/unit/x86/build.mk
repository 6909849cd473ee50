# The parts of the x86 platforms that touch no hardware.
$(BUILD)/unit/x86/test_terminal: $(call host_objects,$(addprefix src/platform/baremetal/,terminal.c cp437.c))
$(BUILD)/unit/x86/test_cmdline: $(call host_objects,src/platform/bios/cmdline.c)
$(BUILD)/unit/x86/test_sha256: $(call host_objects,src/arch/x86/sha256/engine.c)
$(BUILD)/unit/x86/test_sha256: CORE_LIBS += -Wl,--wrap=sha256_block_data_order
$(BUILD)/unit/x86/test_crc32: $(call host_objects,src/platform/baremetal/crc32.c)
