# The BIOS images: the core is linked, packed, and put behind a loader for each format.

BIOS_DIR := src/platform/bios
BIOS_BUILD := $(BUILD)/x86/bios
BIOS_SRCS := $(filter-out $(BIOS_DIR)/loader/% %.lds.S,$(call sources,$(BIOS_DIR),*.[cS]))
BIOS_OBJS := $(call image_objects,bios,$(BIOS_SRCS))
BIOS_LDFLAGS := -nostdlib -Wl,--gc-sections,--build-id=none,--no-warn-rwx-segments,-z,norelro

firmware: $(addprefix $(BUILD)/ibboot.,lkrn pxe usb iso)

$(BIOS_BUILD)/core.lds: $(BIOS_DIR)/core.lds.S $(BIOS_DIR)/handover.h
	@mkdir -p $(@D)
	$(Q)$(CC) -E -P -o $@ $<

$(BIOS_BUILD)/full/core.elf: $(BIOS_OBJS)
$(BIOS_BUILD)/rom/core.elf: $(call image_objects,combined-bios,$(BIOS_SRCS))
$(foreach image,$(FAMILIES:%=bios-rom-%) $(TRIALS_bios),$(eval \
	$(BIOS_BUILD)/$(image)/core.elf: $(call image_objects,$(image),$(BIOS_SRCS))))
$(BIOS_BUILD)/%/core.elf: $(BIOS_BUILD)/core.lds
	@mkdir -p $(@D)
	$(Q)$(CC) $(BIOS_LDFLAGS) -static-pie -Wl,-z,pack-relative-relocs -T $< -o $@ \
		$(filter %.o,$^) $(CORE_LIBS)

$(BIOS_BUILD)/%.flat: $(BIOS_BUILD)/%.elf
	$(Q)objcopy -O binary $< $@

$(BIOS_BUILD)/%/payload.bin: $(BIOS_BUILD)/%/core.elf util/pack/payload.py
	$(Q)objcopy -O binary $< $(@D)/core.flat
	$(Q)$(PYTHON) util/pack/payload.py $(@D)/core.flat $@

$(BIOS_BUILD)/LzmaDec.o: /usr/include/lzma/LzmaDec.c
	$(call compile,$(X86_CFLAGS) -w)

LOADER_OBJS := $(call x86_objects,$(BIOS_DIR)/loader/load.S $(BIOS_DIR)/loader/unpack.c) \
	$(BIOS_BUILD)/LzmaDec.o

# DIRECTORY/FORMAT.elf is the loader for that format, with the payload of that directory.
define loader_rules
$$(BIOS_BUILD)/%/$(1).o: $$(BIOS_DIR)/loader/$(1).S $$(BIOS_BUILD)/%/payload.bin
	$$(call compile,$$(X86_CFLAGS) -I$$(@D))
$$(BIOS_BUILD)/%/$(1).elf: $$(BIOS_DIR)/loader/loader.lds $$(BIOS_BUILD)/%/$(1).o $$(LOADER_OBJS)
	$$(Q)$$(CC) $$(BIOS_LDFLAGS) -static -no-pie -Wl,--no-relax -T $$< -o $$@ $$(filter %.o,$$^)
endef
$(foreach format,rom lkrn pxe,$(eval $(call loader_rules,$(format))))

$(BUILD)/ibboot.lkrn $(BUILD)/ibboot.pxe: $(BUILD)/ibboot.%: $(BIOS_BUILD)/full/%.flat
	$(Q)install -m 644 $< $@

$(BUILD)/ibboot.usb $(BUILD)/ibboot.iso: $(BUILD)/ibboot.%: $(BUILD)/ibboot.lkrn \
		$(BUILD)/ibboot.efi util/pack/media.py
	$(Q)$(PYTHON) util/pack/media.py $* $(wordlist 1,2,$^) $@
