# The parts of the BIOS's remote drives that touch no hardware.
INT13_PARSERS := $(addprefix src/platform/bios/san/,geometry.c el_torito.c)

$(BUILD)/unit/int13/test_media: $(call host_objects,$(INT13_PARSERS))
$(BUILD)/unit/int13/test_numbers: $(call host_objects,src/platform/bios/san/numbers.c)
$(BUILD)/unit/int13/test_functions: $(call host_objects,src/platform/bios/san/int13.c)
$(BUILD)/unit/int13/test_functions: CORE_LIBS += \
	$(foreach name,san_read san_write console_printf,-Wl,--wrap=$(name))
$(BUILD)/fuzz/fuzz_boot_media: $(call fuzz_objects,$(INT13_PARSERS))
$(call fuzz_objects,$(INT13_PARSERS)): FUZZ_CFLAGS += -fsanitize=fuzzer-no-link
