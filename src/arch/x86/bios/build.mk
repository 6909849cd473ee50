# The BIOS images: the core is linked, packed, and put behind a loader for each format.

BIOS_DIR := src/arch/x86/bios
BIOS_BUILD := $(BUILD)/x86/bios
BIOS_VERSION := $(shell sed -n 's/.*IBBOOT_VERSION "\(.*\)"/\1/p' src/include/ipxe/version.h)
BIOS_SRCS := $(filter-out $(BIOS_DIR)/loader/% %.lds.S,$(call sources,$(BIOS_DIR),*.[cS]))
BIOS_OBJS := $(CORE_OBJS) $(call x86_objects,$(BIOS_SRCS))
BIOS_LDFLAGS := -nostdlib -Wl,--gc-sections,--build-id=none,--no-warn-rwx-segments,-z,norelro

# A test compares this list with the drivers' own. "make build/VVVVDDDD.rom" makes any other.
ROM_DEVICES := 5a44 6278 6282 6274 5e8c 6340 634a 6354 6732 673c 6746 1003 1007
ROMS := $(ROM_DEVICES:%=$(BUILD)/15b3%.rom)

firmware: $(ROMS) $(BUILD)/ibboot.lkrn $(BUILD)/ibboot.pxe

$(BIOS_BUILD)/core.lds: $(BIOS_DIR)/core.lds.S $(BIOS_DIR)/handover.h
	@mkdir -p $(@D)
	$(Q)$(CC) -E -P -o $@ $<

$(BIOS_BUILD)/full/core.elf: $(BIOS_OBJS)
$(BIOS_BUILD)/rom/core.elf: $(BIOS_OBJS)
$(BIOS_BUILD)/%/core.elf: $(BIOS_BUILD)/core.lds
	@mkdir -p $(@D)
	$(Q)$(CC) $(BIOS_LDFLAGS) -static-pie -Wl,-z,pack-relative-relocs -T $< -o $@ \
		$(filter %.o,$^) $(CORE_LIBS)

$(BIOS_BUILD)/%.flat: $(BIOS_BUILD)/%.elf
	$(Q)objcopy -O binary $< $@

$(BIOS_BUILD)/%/payload.bin: $(BIOS_BUILD)/%/core.flat util/pack/payload.py
	$(Q)$(PYTHON) util/pack/payload.py $< $@

$(BIOS_BUILD)/LzmaDec.o: /usr/include/lzma/LzmaDec.c
	$(call compile,$(X86_CFLAGS) -w)

# Each prefix includes a payload.
$(BIOS_BUILD)/rom.o: $(BIOS_BUILD)/rom/payload.bin
$(BIOS_BUILD)/lkrn.o $(BIOS_BUILD)/pxe.o: $(BIOS_BUILD)/full/payload.bin
$(BIOS_BUILD)/%.o: $(BIOS_DIR)/loader/%.S
	$(call compile,$(X86_CFLAGS) -I$(dir $(filter %.bin,$^)))

LOADER_OBJS := $(call x86_objects,$(BIOS_DIR)/loader/load.S $(BIOS_DIR)/loader/unpack.c) \
	$(BIOS_BUILD)/LzmaDec.o
$(addprefix $(BIOS_BUILD)/,rom.elf lkrn.elf pxe.elf): %.elf: $(BIOS_DIR)/loader/loader.lds %.o \
		$(LOADER_OBJS)
	$(Q)$(CC) $(BIOS_LDFLAGS) -static -no-pie -Wl,--no-relax -T $< -o $@ $(filter %.o,$^)

$(BUILD)/ibboot.lkrn $(BUILD)/ibboot.pxe: $(BUILD)/ibboot.%: $(BIOS_BUILD)/%.flat
	$(Q)install -m 644 $< $@

$(BUILD)/%.rom: $(BIOS_BUILD)/rom.flat util/pack/rom.py
	$(Q)$(PYTHON) util/pack/rom.py --id $* --version $(BIOS_VERSION) --legacy $< $@
