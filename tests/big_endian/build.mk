# Runs the unit tests of lib, core, net and the eHCA on a big-endian CPU, under qemu-user. ASan
# cannot run there; UBSan can.
.PHONY: test-big-endian

BIG := $(BUILD)/ppc64
BIG_SANITIZE := -fsanitize=undefined -fsanitize-undefined-trap-on-error
BIG_CFLAGS := $(COMMON_CFLAGS) -g0 -O1 -D_GNU_SOURCE $(BIG_SANITIZE) -ffunction-sections \
	-I$(BIG)/include -I$(POWER)/include -Isrc/include -Isrc -Iutil/lab -Itests/unit
BIG_ALL_TESTS := $(call sources,$(addprefix tests/unit/,lib core net ib drivers/ehca),test_*.c)
BIG_TESTS := $(filter-out %/test_dhcp_http_boot.c,$(BIG_ALL_TESTS)) # it needs a CPU that has UEFI
BIG_PROGRAMS := $(BIG_TESTS:tests/%.c=$(BIG)/%)

# The libraries are those of the image for POWER, which has no xz.
BIG_SRCS := $(filter-out src/fetch/compression/xz/% src/shell/cpuid/% src/arch/%,$(HOST_SRCS)) \
	src/platform/baremetal/crc32.c
BIG_SUPPORT_SRCS := tests/unit/drivers/support.c $(filter-out $(BIG_ALL_TESTS), \
	$(call sources,tests/big_endian $(addprefix tests/unit/,net ib rig drivers/ehca),*.c)) \
	$(LAB_LIB_SRCS)

$(BIG)/include/cmocka.h:
	@mkdir -p $(@D)
	$(Q)ln -sf /usr/include/cmocka.h $@

$(BIG)/%: CC := powerpc64-linux-gnu-gcc
$(BIG)/%.o: %.c | $(BIG)/include/cmocka.h $(POWER)/include
	$(call compile,$(BIG_CFLAGS))

$(BIG)/support.a: $(BIG_SUPPORT_SRCS:%.c=$(BIG)/%.o)
	$(Q)rm -f $@ && powerpc64-linux-gnu-ar rcsT $@ $^

$(BIG_PROGRAMS): $(BIG)/%: $(BIG)/tests/%.o $(BIG_SRCS:%.c=$(BIG)/%.o) $(BIG)/support.a \
		$(POWER_LIBS)
	@mkdir -p $(@D)
	$(Q)$(CC) -static -Wl,--gc-sections -o $@ $^

test-big-endian: $(BIG_PROGRAMS:=.run) ## Run the unit tests of lib, core, net and the eHCA on big-endian POWER

.PHONY: $(BIG_PROGRAMS:=.run)
$(BIG_PROGRAMS:=.run): %.run: %
	$(call run_unit_program,qemu-ppc64)

-include $(call sources,$(BIG),*.d)
