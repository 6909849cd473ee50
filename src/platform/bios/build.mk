# The BIOS images: the core is linked, packed, and put behind a loader for each format.

BIOS_DIR := src/platform/bios
BIOS_BUILD := $(BUILD)/x86/bios
BIOS_VERSION := $(shell sed -n 's/.*IBBOOT_VERSION "\(.*\)"/\1/p' src/include/ipxe/version.h)
BIOS_SRCS := $(filter-out $(BIOS_DIR)/loader/% %.lds.S,$(call sources,$(BIOS_DIR),*.[cS]))
BIOS_OBJS := $(CORE_OBJS) $(call x86_objects,$(BIOS_SRCS))
BIOS_LDFLAGS := -nostdlib -Wl,--gc-sections,--build-id=none,--no-warn-rwx-segments,-z,norelro

# A test compares this list with the drivers' own. "make build/VVVVDDDD.rom" makes any other.
ROM_DEVICES := 5a44 6278 6282 6274 5e8c 6340 634a 6354 6732 673c 6746 6778 1003 1007
ROMS := $(ROM_DEVICES:%=$(BUILD)/15b3%.rom)

firmware: $(ROMS) $(addprefix $(BUILD)/ibboot.,lkrn pxe usb iso)

$(BIOS_BUILD)/core.lds: $(BIOS_DIR)/core.lds.S $(BIOS_DIR)/handover.h
	@mkdir -p $(@D)
	$(Q)$(CC) -E -P -o $@ $<

$(BIOS_BUILD)/full/core.elf $(BIOS_BUILD)/rom/core.elf: $(BIOS_OBJS)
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

$(BUILD)/%.rom: $(BIOS_BUILD)/rom/rom.flat $(BUILD)/x86/ibboot-driver.efiz util/pack/rom.py
	$(Q)$(PYTHON) util/pack/rom.py --id $* --version $(BIOS_VERSION) --legacy $< \
		--uefi $(word 2,$^) $@

$(BUILD)/ibboot.usb $(BUILD)/ibboot.iso: $(BUILD)/ibboot.%: $(BUILD)/ibboot.lkrn \
		$(BUILD)/ibboot.efi util/pack/media.py
	$(Q)$(PYTHON) util/pack/media.py $* $(wordlist 1,2,$^) $@
