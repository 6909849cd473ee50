# Proves that the core and the UEFI platform name no CPU. Nothing is linked, and nothing runs.
.PHONY: check-aarch64

# These two features are for x86 alone.
AARCH64_SRCS := $(filter-out src/platform/efi/bzimage/% src/shell/cpuid/%, \
	$(CORE_SRCS) $(call sources,src/platform/efi src/platform/baremetal,*.c))
# Only the headers of zlib and BearSSL come from /usr/include, and our string.h serves them.
AARCH64_CFLAGS := --target=aarch64-none-elf $(COMMON_CFLAGS) -g0 -ffreestanding -Isrc/include \
	-idirafter src/include/ipxe -idirafter /usr/include -DZ_SOLO

$(BUILD)/aarch64/%.o: CC := clang
$(BUILD)/aarch64/src/platform/efi/%.o: AARCH64_CFLAGS += -Wno-unused-parameter
$(BUILD)/aarch64/%.o: %.c
	$(call compile,$(AARCH64_CFLAGS))

check-aarch64: $(AARCH64_SRCS:%.c=$(BUILD)/aarch64/%.o) ## Compile the core and the UEFI platform for 64-bit Arm

-include $(call sources,$(BUILD)/aarch64,*.d)
