# The parts of the x86 platforms that touch no hardware.
$(BUILD)/unit/x86/test_terminal: $(call host_objects,$(addprefix src/arch/x86/common/,terminal.c cp437.c))
$(BUILD)/unit/x86/test_cmdline: $(call host_objects,src/arch/x86/bios/cmdline.c)
$(BUILD)/unit/x86/test_crc32: $(call host_objects,src/arch/x86/bios/crc32.c)
