# The compiler and the libraries for big-endian POWER. Plain "make" needs none of this.

POWER := $(BUILD)/power
POWER_TOOLS := powerpc64-linux-gnu-
# POWER5 is the oldest CPU that has an eHCA. Firmware need not have turned on any vector unit.
POWER_CODE := -mcpu=power5 -msoft-float -mno-altivec -mno-vsx -fno-pie -fno-stack-protector \
	-fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
POWER_CFLAGS := $(COMMON_CFLAGS) $(POWER_CODE) -Os -ffreestanding -Isrc/include -I$(POWER)/include

$(POWER)/%: CC := $(POWER_TOOLS)gcc
$(POWER)/%.o: %.c | $(POWER)/include
	$(call compile,$(POWER_CFLAGS))
$(POWER)/%.o: %.S | $(POWER)/include
	$(call compile,$(POWER_CFLAGS))

# Debian 12 has no binary packages for this CPU, so the libraries come from its source packages.
$(POWER)/include:
	@command -v $(CC) >/dev/null || { echo "There is no $(CC). Run: util/install-packages power"; exit 1; }
	$(Q)rm -rf $@.new && mkdir -p $@.new
	$(Q)IBLAB_BUILD=$(BUILD) PYTHONPATH=util $(PYTHON) -m pack.debian_sources $(POWER)/source \
		zlib bearssl libzstd
	$(Q)ln -s ../source/zlib/zlib.h ../source/zlib/zconf.h ../source/libzstd/lib/zstd.h $@.new
	$(Q)ln -s ../source/bearssl/inc $@.new/bearssl
	$(Q)mv $@.new $@

POWER_LIBS := $(addprefix $(POWER)/,libz.a libbearssl.a libzstd.a)
$(POWER)/libz.a: LIBRARY := $(patsubst %,../source/zlib/%.c,adler32 inffast inflate inftrees zutil)
$(POWER)/libbearssl.a: LIBRARY := -I../source/bearssl/inc -I../source/bearssl/src \
	-DBR_USE_URANDOM=0 -DBR_USE_UNIX_TIME=0 ../source/bearssl/src/*/*.c
$(POWER)/libzstd.a: LIBRARY := -DZSTD_LEGACY_SUPPORT=0 -DZSTD_TRACE=0 \
	../source/libzstd/lib/common/*.c ../source/libzstd/lib/decompress/*.c

$(POWER_LIBS): %.a: | $(POWER)/include
	$(if $(Q),@echo "  CC    $@")
	$(Q)rm -rf $* && mkdir $* && cd $* && $(CC) $(POWER_CODE) -Os -c $(LIBRARY)
	$(Q)$(POWER_TOOLS)ar rcs $@ $*/*.o

$(addprefix $(BUILD)/tidy/src/,arch/ppc64/% platform/ofw/%): \
	TIDY_CFLAGS = --target=powerpc64-none-elf -ffreestanding -Isrc/include

-include $(call sources,$(POWER)/src $(POWER)/$(CONFIG),*.d)
