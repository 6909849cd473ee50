# ibboot-power.elf, which Open Firmware starts in a POWER partition.
.PHONY: power demo-power demo-power-run

OFW_DIR := src/platform/ofw
OFW_SRCS := $(CORE_SRCS) $(CONFIG)/power.c $(call sources,src/arch/ppc64 $(OFW_DIR),*.[cS]) \
	$(patsubst %,src/platform/baremetal/%.c,calloc context crc32 dma_loan heap library)
OFW_OBJS := $(patsubst %,$(POWER)/%.o,$(basename $(filter-out $(ABSENT_power:%=src/%/%),$(OFW_SRCS))))

power: $(BUILD)/ibboot-power.elf ## Build the image for POWER; fetches three libraries' sources

# This one has the symbols, for gdb and addr2line.
$(POWER)/core.elf: $(OFW_DIR)/image.lds $(POWER_LIBS) $(OFW_OBJS)
	$(Q)$(CC) -nostdlib -static -no-pie -Wl,--gc-sections,--build-id=none,--no-warn-rwx-segments \
		-T $< -o $@ $(OFW_OBJS) $(POWER_LIBS)

$(BUILD)/ibboot-power.elf: $(POWER)/core.elf
	$(Q)$(POWER_TOOLS)objcopy -O binary $< $@ && chmod 644 $@

demo-power: ## Install what is missing, then boot Linux on POWER over a modelled eHCA in QEMU
	$(Q)util/install-packages build lab power
	$(Q)$(MAKE) -j$(JOBS) power lab
	$(Q)$(MAKE) demo-power-run

demo-power-run:
	IBLAB_BUILD=$(BUILD) util/iblab boot --via ofw --hca ehca --timeout 900 \
		--until 'demo: the initrd arrived intact' </dev/null

# These files call no firmware, so the unit tests and the fuzzer can call them.
$(BUILD)/unit/ofw/test_linux: $(call host_objects,$(OFW_DIR)/vmlinux.c $(OFW_DIR)/placement.c)
$(BUILD)/fuzz/fuzz_vmlinux: $(BUILD)/fuzz/objects/$(OFW_DIR)/vmlinux.o
$(BUILD)/fuzz/objects/$(OFW_DIR)/%.o: FUZZ_CFLAGS += -fsanitize=fuzzer-no-link
