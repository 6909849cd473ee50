# The option ROMs, which join the images of two platforms, and the checks on what images hold.
.PHONY: size check-features

ROM_IDS := $(foreach family,$(FAMILIES),$(CARDS_$(family)))
ROMS := $(foreach id,$(ROM_IDS),$(addprefix $(BUILD)/$(id),.rom -bios.rom -uefi.rom))
firmware: $(ROMS)

legacy_half = $(BUILD)/x86/bios/$(if $(1),bios-rom-$(1),rom)/rom.flat
uefi_half = $(BUILD)/x86/ibboot-driver$(addprefix -,$(1)).efiz
pack_rom = $(Q)$(PYTHON) util/pack/rom.py --id $* --version $(VERSION) \
	$(addprefix --legacy ,$(filter %.flat,$^)) $(addprefix --uefi ,$(filter %.efiz,$^)) $@

# "make build/VVVVDDDD.rom" makes a combined ROM for any id.
$(BUILD)/%.rom: $(call legacy_half) $(call uefi_half) util/pack/rom.py
	$(pack_rom)

# A family whose driver is not in the combined images gets its own two as its combined ROM.
define family_rules
$$(CARDS_$(1):%=$$(BUILD)/%-bios.rom): $$(BUILD)/%-bios.rom: $(call legacy_half,$(1)) util/pack/rom.py
	$$(pack_rom)
$$(CARDS_$(1):%=$$(BUILD)/%-uefi.rom): $$(BUILD)/%-uefi.rom: $(call uefi_half,$(1)) util/pack/rom.py
	$$(pack_rom)
ifneq ($(filter %/$(1),$(ABSENT_combined-bios)),)
$$(CARDS_$(1):%=$$(BUILD)/%.rom): $$(BUILD)/%.rom: $(call legacy_half,$(1)) $(call uefi_half,$(1)) \
		util/pack/rom.py
	$$(pack_rom)
endif
endef
$(foreach family,$(FAMILIES),$(eval $(call family_rules,$(family))))

TRIAL_LINKS := $(TRIALS_bios:%=$(BUILD)/x86/bios/%/core.elf) $(TRIALS_efi:%=$(BUILD)/x86/ibboot-%.elf)

size: firmware $(TRIAL_LINKS) ## Print each image's size and room, and what each feature costs
	$(Q)PYTHONPATH=util $(PYTHON) -m pack.size src $(BUILD) --features

check-features: firmware $(TRIAL_LINKS) ## Link without each feature in turn, and hold the ROMs' limit
	$(Q)PYTHONPATH=util $(PYTHON) -m pack.size src $(BUILD)
