# Programs that tests boot: ibboot with extra commands, and small real-mode callers.

$(BIOS_BUILD)/probes/core.elf: $(BIOS_OBJS) $(call x86_objects,tests/firmware/probes.c)

$(BUILD)/tests/probes.lkrn: $(BIOS_BUILD)/probes/lkrn.flat
	$(Q)install -D -m 644 $< $@

$(BUILD)/tests/%.bin: $(BUILD)/x86/tests/firmware/%.o
	@mkdir -p $(@D)
	$(Q)ld -Ttext 0x7c00 --oformat binary -z noexecstack -o $@ $<

.PHONY: test-firmware
# The ROM is for QEMU's edu device, which stands in for a card where no network is needed.
test-firmware: $(addprefix $(BUILD)/tests/,probes.lkrn pci3_bios.bin pxe_client.bin) \
	$(BUILD)/123411e8.rom
e2e: test-firmware
