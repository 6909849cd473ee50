# Each part of the tree adds its own rules in a build.mk. "make help" lists the targets.

BUILD ?= build
CC := gcc
PYTHON := /usr/bin/python3
JOBS ?= $(shell nproc)
WARNINGS := -Wall -Wextra -Werror

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all firmware lab host demo help clean
export PYTHONDONTWRITEBYTECODE := 1

# V=1 shows the commands.
Q := $(if $(V),,@)
sources = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))

all: firmware lab host ## Build the firmware and the lab; needs no network
firmware: ## Build the boot images
lab: ## Build the software fabric
host: $(BUILD)/ibboot-host ## Build the firmware as a Linux process, with sanitizers

demo: ## Install what is missing, then boot Linux over a modelled HCA in QEMU
	$(Q)util/install-packages build lab
	$(Q)$(MAKE) -j$(JOBS) firmware lab
	$(Q)$(MAKE) demo-run

help: ## List the targets
	@sed -n 's/^\([a-z0-9_.-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F'\t' '{ printf "  %-22s %s\n", $$1, $$2 }'

clean: ## Remove everything that was built or unpacked
	rm -rf $(BUILD)

VERSION := $(shell sed -n 's/^\#define IBBOOT_VERSION_[A-Z]* \([0-9]*\)$$/\1/p' \
	src/include/ipxe/version.h | paste -sd.)
COMMIT ?= $(or $(shell git --git-dir=.git describe --always --dirty --abbrev=7 --exclude='*' \
	2>/dev/null),unknown commit)

# What each image holds. The goals that install Python must get by without it.
CONFIG := $(BUILD)/config
ifneq ($(filter-out demo demo-power test test-full bench bench-cluster bench-programs help clean,$(or $(MAKECMDGOALS),all)),)
$(shell $(PYTHON) util/pack/features.py src $(CONFIG) --commit '$(COMMIT)')
$(if $(filter 0,$(.SHELLSTATUS)),,$(error The lists in src/config cannot be used))
include $(CONFIG)/images.mk
endif

# The core: everything that is the same on each platform.
CORE_SRCS := $(filter-out src/arch/% src/platform/%,$(call sources,src,*.c)) $(CONFIG)/commit.c
CORE_LIBS := -l:libz.a -l:libbearssl.a
COMMON_CFLAGS := -std=gnu11 -g $(WARNINGS) -fno-strict-aliasing -ffile-prefix-map="$$PWD"=.

# One freestanding, position-independent build serves BIOS and UEFI.
X86_CFLAGS := $(COMMON_CFLAGS) -Isrc/include -Os -ffreestanding -fpie -fvisibility=hidden \
	-mno-red-zone -mgeneral-regs-only -fno-stack-protector -fcf-protection=none \
	-fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
x86_objects = $(patsubst %,$(BUILD)/x86/%.o,$(basename $(1)))
X86_SRCS := $(CORE_SRCS) $(call sources,src/arch/x86 src/platform/baremetal,*.[cS])
# The objects of the image $(1), whose platform has the sources $(2).
image_objects = $(call x86_objects,$(CONFIG)/$(1).c \
	$(filter-out $(ABSENT_$(1):%=src/%/%),$(X86_SRCS) $(2)))

define compile
@mkdir -p $(@D)
$(if $(Q),@echo "  CC    $@")
$(Q)$(CC) $(1) -MMD -MP -c -o $@ $<
endef

$(BUILD)/x86/%.o: %.c
	$(call compile,$(X86_CFLAGS))
$(BUILD)/x86/%.o: %.S
	$(call compile,$(X86_CFLAGS))

# The host build. The lab's sources are compiled without the firmware's headers.
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all
HOST_CFLAGS := $(COMMON_CFLAGS) -O1 -fno-omit-frame-pointer -D_GNU_SOURCE $(SANITIZE)
host_objects = $(patsubst %.c,$(BUILD)/host/%.o,$(1))
HOST_PROGRAM_SRCS := $(call sources,src/platform/host/program,*.c)
HOST_SRCS := $(CORE_SRCS) $(wildcard src/platform/host/*.c)
HOST_OBJS := $(call host_objects,$(HOST_SRCS))

$(BUILD)/host/src/%.o: src/%.c
	$(call compile,$(HOST_CFLAGS) -Isrc/include)
$(BUILD)/host/$(CONFIG)/%.o: $(CONFIG)/%.c
	$(call compile,$(HOST_CFLAGS) -Isrc/include)
$(BUILD)/host/util/%.o: util/%.c
	$(call compile,$(HOST_CFLAGS) -Iutil/lab)

$(BUILD)/ibboot-host: $(HOST_OBJS) $(call host_objects,$(HOST_PROGRAM_SRCS))
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(CORE_LIBS)

.PHONY: compile_commands.json
compile_commands.json: ## Tell editors and clangd how each file is compiled
	$(Q)$(MAKE) --always-make --dry-run --keep-going V=1 all unit test-firmware fuzz-smoke | \
		$(PYTHON) util/pack/compile_commands.py $@

include $(call sources,src util,build.mk)
include $(call sources,tests,build.mk)
-include $(call sources,$(BUILD)/x86 $(BUILD)/host,*.d)
