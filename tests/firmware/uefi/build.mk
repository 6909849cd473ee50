# UEFI programs that hold nothing of ibboot but its declarations of the protocols.

$(BUILD)/x86/tests/firmware/uefi/%.o: X86_CFLAGS += -Wno-unused-parameter
$(EFI_BUILD)/ibboot-boot-manager.elf: $(call x86_objects,tests/firmware/uefi/boot_manager.c \
	src/lib/libc.c)
$(EFI_BUILD)/ibboot-exit-probe.elf: $(call x86_objects,tests/firmware/uefi/exit_probe.c)
UEFI_TEST_PROGRAMS := $(BUILD)/tests/boot-manager.efi $(BUILD)/tests/exit-probe.efi

$(UEFI_TEST_PROGRAMS): $(BUILD)/tests/%.efi: $(EFI_BUILD)/ibboot-%.elf util/pack/pe.py
	@mkdir -p $(@D)
	$(Q)$(PYTHON) util/pack/pe.py application $< $@

test-firmware: $(UEFI_TEST_PROGRAMS)
