# Programs that tests boot: ibboot with extra commands, and small real-mode callers.

$(BIOS_BUILD)/probes/core.elf: $(BIOS_OBJS) $(call x86_objects,tests/firmware/probes.c)

$(BUILD)/tests/probes.lkrn: $(BIOS_BUILD)/probes/lkrn.flat
	$(Q)install -D -m 644 $< $@

$(BUILD)/x86/tests/firmware/uefi_probes.o: X86_CFLAGS += -Wno-unused-parameter
$(EFI_BUILD)/ibboot-probes.elf: $(EFI_APPLICATION_OBJS) \
	$(call x86_objects,tests/firmware/probes.c tests/firmware/uefi_probes.c)

$(BUILD)/tests/probes.efi: $(EFI_BUILD)/ibboot-probes.elf util/pack/pe.py
	@mkdir -p $(@D)
	$(Q)$(PYTHON) util/pack/pe.py application $< $@

$(BUILD)/tests/%.bin: $(BUILD)/x86/tests/firmware/%.o
	@mkdir -p $(@D)
	$(Q)ld -Ttext 0x7c00 --oformat binary -z noexecstack -o $@ $<

.PHONY: test-firmware
# The ROM is for QEMU's edu device, which stands in for a card where no network is needed.
test-firmware: $(addprefix $(BUILD)/tests/,probes.lkrn probes.efi pci3_bios.bin pxe_client.bin) \
	$(BUILD)/tests/pxe_rom.bin $(BUILD)/tests/multiboot_kernel.bin $(BUILD)/123411e8.rom \
	$(BUILD)/tests/disk_client.bin
e2e: test-firmware
