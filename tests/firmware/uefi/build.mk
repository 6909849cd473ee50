# A UEFI program that holds nothing of ibboot but its declarations of the protocols.

$(BUILD)/x86/tests/firmware/uefi/%.o: X86_CFLAGS += -Wno-unused-parameter
$(EFI_BUILD)/ibboot-boot-manager.elf: $(call x86_objects,tests/firmware/uefi/boot_manager.c \
	src/lib/libc.c)

$(BUILD)/tests/boot-manager.efi: $(EFI_BUILD)/ibboot-boot-manager.elf util/pack/pe.py
	@mkdir -p $(@D)
	$(Q)$(PYTHON) util/pack/pe.py application $< $@

test-firmware: $(BUILD)/tests/boot-manager.efi
