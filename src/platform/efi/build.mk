# ibboot.efi, and the driver for the ROMs. They differ in their entry points.

EFI_DIR := src/platform/efi
EFI_SRCS := $(filter-out $(EFI_DIR)/application.c $(EFI_DIR)/driver.c,$(call sources,$(EFI_DIR),*.c))
efi_application_objects = $(call image_objects,$(1),$(EFI_SRCS) \
	$(EFI_DIR)/application.c $(EFI_DIR)/application_stamp.S)
efi_driver_objects = $(call image_objects,$(1),$(EFI_SRCS) $(EFI_DIR)/driver.c)
EFI_APPLICATION_OBJS := $(call efi_application_objects,efi)
EFI_BUILD := $(BUILD)/x86

firmware: $(BUILD)/ibboot.efi

# The specification fixes the parameters of protocol functions.
$(EFI_BUILD)/$(EFI_DIR)/%.o: X86_CFLAGS += -Wno-unused-parameter

$(EFI_BUILD)/ibboot-application.elf: $(EFI_APPLICATION_OBJS)
$(EFI_BUILD)/ibboot-driver.elf: $(call efi_driver_objects,combined-uefi)
$(foreach family,$(FAMILIES),$(eval \
	$(EFI_BUILD)/ibboot-driver-$(family).elf: $(call efi_driver_objects,uefi-rom-$(family))))
$(foreach trial,$(TRIALS_efi),$(eval \
	$(EFI_BUILD)/ibboot-$(trial).elf: $(call efi_application_objects,$(trial))))
$(EFI_BUILD)/ibboot-%.elf: $(EFI_DIR)/image.lds
	$(Q)$(CC) -nostdlib -static-pie -Wl,--gc-sections,--build-id=none,-z,notext,-z,norelro \
		-T $(EFI_DIR)/image.lds -o $@ $(filter %.o,$^) $(CORE_LIBS)

# "make EFI_SIGN='sbsign --key db.key --cert db.pem'" signs both images, also within the ROMs and
# the stick. This file changes when the command does.
$(EFI_BUILD)/efi-signer: efi-signer-check
	@mkdir -p $(@D)
	@echo '$(EFI_SIGN)' | cmp -s - $@ || echo '$(EFI_SIGN)' > $@
.PHONY: efi-signer-check

define pack_efi
$(Q)$(PYTHON) util/pack/pe.py $(1) $< $@
$(Q)$(if $(EFI_SIGN),$(EFI_SIGN) --output $@.signed $@ && mv $@.signed $@)
endef

$(BUILD)/ibboot.efi: $(EFI_BUILD)/ibboot-application.elf util/pack/pe.py $(EFI_BUILD)/efi-signer
	$(call pack_efi,application)

$(EFI_BUILD)/ibboot-%.efi: $(EFI_BUILD)/ibboot-%.elf util/pack/pe.py $(EFI_BUILD)/efi-signer
	$(call pack_efi,driver)

# What goes into a ROM: the compressed driver, and then its stamp slot.
$(EFI_BUILD)/%.efiz: $(EFI_BUILD)/%.efi $(EFI_BUILD)/$(EFI_DIR)/driver_stamp.o util/pack/efi_compress.py
	$(Q)$(PYTHON) util/pack/efi_compress.py $< $@
	$(Q)objcopy -O binary -j .rodata.stamp $(word 2,$^) $@.slot
	$(Q)cat $@.slot >> $@

# These files call no firmware, so the unit tests and the fuzzer can call them.
EFI_PARSERS := $(addprefix $(EFI_DIR)/,path pe text)
$(BUILD)/unit/efi/test_formats: $(EFI_PARSERS:%=$(BUILD)/host/%.o)
$(BUILD)/fuzz/fuzz_pe: $(EFI_PARSERS:%=$(BUILD)/fuzz/objects/%.o)
$(BUILD)/fuzz/objects/$(EFI_DIR)/%.o: FUZZ_CFLAGS += -fsanitize=fuzzer-no-link

# The host platform has functions of these names.
$(BUILD)/unit/efi/test_dma: $(BUILD)/host/$(EFI_DIR)/dma.o
$(BUILD)/host/$(EFI_DIR)/dma.o: HOST_CFLAGS += -Dplatform_dma_alloc=efi_dma_alloc -Dplatform_dma_free=efi_dma_free
$(BUILD)/unit/efi/test_services: $(addprefix $(BUILD)/host/$(EFI_DIR)/,environment.o memory.o)
$(BUILD)/host/$(EFI_DIR)/memory.o: HOST_CFLAGS += \
	$(foreach verb,alloc claim free largest_run,-Dplatform_pages_$(verb)=efi_pages_$(verb))
