.PHONY: test test-full unit e2e lint lint-format lint-tidy lint-python lint-shell lint-layers format

test: ## Install what is missing, then run the linters and test every feature
	$(Q)util/install-packages build lab test
	$(Q)$(MAKE) -j$(JOBS) -O all lint unit fuzz-smoke check-features
	$(Q)$(MAKE) e2e MARKS='not slow and not full'

test-full: ## Run what "make test" leaves: the other CPUs, and the rest of the boots in QEMU
	$(Q)util/install-packages build lab test power
	$(Q)$(MAKE) -j$(JOBS) -O all power check-aarch64 test-big-endian
	$(Q)$(MAKE) e2e MARKS='full and not slow'

# Each test_*.c is a program. Other files below tests/unit are support that any of them may use.
UNIT_SRCS := $(call sources,tests/unit,test_*.c)
UNIT_SUPPORT_SRCS := $(filter-out $(UNIT_SRCS),$(call sources,tests/unit,*.c))
UNIT_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(UNIT_SRCS))
TEST_INCLUDES := -Isrc/include -Isrc -Iutil/lab -Itests/unit

$(BUILD)/host/tests/%.o: tests/%.c
	$(call compile,$(HOST_CFLAGS) $(TEST_INCLUDES))

$(BUILD)/host/support.a: $(call host_objects,$(UNIT_SUPPORT_SRCS) $(LAB_LIB_SRCS))
	$(Q)rm -f $@ && ar rcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/host/tests/unit/%.o $(HOST_OBJS) $(BUILD)/host/support.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(CORE_LIBS) -lcmocka

# "make unit ONLY=net/" runs the programs whose path holds that text.
UNIT_CHOSEN := $(foreach program,$(UNIT_PROGRAMS),$(if $(findstring $(or $(ONLY),/),$(program)),$(program)))
unit: $(UNIT_CHOSEN:=.run) ## Run the unit tests under ASan and UBSan; ONLY=text picks some

# The status is not enough: a host build that boots a kernel exits with 0, in mid-test.
define run_unit_program
$(Q)timeout 600 $(1) $< > $<.log 2>&1 && tail -n 1 $<.log | grep -q '^\[  PASSED  \]' || \
	{ cat $<.log; echo "FAILED: $<"; exit 1; }
@echo "$<: $$(grep -c '^\[       OK \]' $<.log) tests passed"
endef

.PHONY: $(UNIT_PROGRAMS:=.run)
$(UNIT_PROGRAMS:=.run): %.run: %
	$(call run_unit_program)

# Tests marked "slow" have targets of their own. Many tests mostly wait, hence the extra worker.
PYTEST := $(PYTHON) -m pytest -p no:cacheprovider
MARKS ?= not slow
e2e: all ## Run the tests that boot in the lab, and those of the tools
	$(Q)$(PYTEST) -n $$(($(JOBS) + 1)) -m '$(MARKS)' --durations=15 tests

# Runs pytest on a host build in $(BUILD)/$(1), made with the flags $(2) in place of the sanitizers.
define with_host_build
$(Q)$(MAKE) -j$(JOBS) BUILD=$(BUILD)/$(1) SANITIZE='$(2)' host lab
$(Q)IBLAB_BUILD=$(BUILD)/$(1) IBLAB_CACHE=$(BUILD) $(PYTEST)
endef

.PHONY: test-storm test-extract coverage
test-storm: ## Boot 50 and then 500 nodes together; needs 16 GiB
	$(call with_host_build,plain,-O2) -s -m slow tests/e2e/test_storm.py

.PHONY: test-mlx5
test-mlx5: all ## Boot Linux on Connect-IB and ConnectX-4 to -7, by each way in and from both heads
	$(Q)$(PYTEST) tests/e2e/test_mlx5_boots.py tests/e2e/test_linux_head.py \
		-k 'test_linux_boots or connectib'

.PHONY: test-running-card
test-running-card: all test-firmware ## Leave a card running under Linux, and silent under OpenSM
	$(Q)$(PYTEST) -m slow tests/e2e/test_running_card.py tests/e2e/test_bios_disks.py

.PHONY: test-large test-vfio
test-large: all ## Boot a 5 GiB initrd under BIOS and UEFI; needs 9 GiB of RAM
	$(Q)$(PYTEST) -m slow tests/e2e/test_large_initrd.py

test-vfio: ## Run the passthrough launcher on real vfio-pci, in a nested guest
	$(Q)$(PYTEST) -m slow tests/e2e/test_vfio.py

test-extract: ## Inflate an image of over 4 GiB while it downloads
	$(call with_host_build,plain,-O2) -m slow tests/e2e/test_downloads.py

coverage: ## Measure which lines of src the unit tests and the downloads of the host build run
	$(Q)rm -rf $(BUILD)/coverage
	$(Q)$(MAKE) -j$(JOBS) BUILD=$(BUILD)/coverage SANITIZE=--coverage unit
	$(call with_host_build,coverage,--coverage) -n $(JOBS) -m 'not slow' \
		$(patsubst %,tests/e2e/test_%.py,autoboot downloads)
	$(Q)util/coverage-report $(BUILD)/coverage

# "make lint FILES='a.c b.py'" checks only those files.
FILES ?= $(call sources,src util tests .ci,*)
LINT_PLAIN := $(shell find $(FILES) -maxdepth 0 -type f ! -name '*.*' 2>/dev/null)
starting_with = $(if $(LINT_PLAIN),$(shell awk 'FNR == 1 && /^#!.*$(1)/ { print FILENAME }' $(LINT_PLAIN)))
LINT_C := $(filter %.c %.h,$(FILES))
LINT_PYTHON = $(filter %.py,$(FILES)) $(call starting_with,python)
LINT_TYPED = $(filter-out tests/%,$(LINT_PYTHON))
LINT_SHELL = $(filter %.sh,$(FILES)) $(call starting_with,sh)

lint: lint-format lint-tidy lint-python lint-shell lint-layers ## Run the linters; FILES=... picks some

format: ## Lay out all C with clang-format
	$(Q)$(if $(LINT_C),clang-format -i $(LINT_C))

lint-format:
	$(Q)$(if $(LINT_C),clang-format --dry-run -Werror $(LINT_C))

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(LINT_C)))

# The analyser gives up on a function after this many states. Its default takes five times as long.
TIDY_DEPTH ?= 25000
TIDY_CFLAGS = -D_GNU_SOURCE $(TEST_INCLUDES)
TIDY_FREESTANDING := arch/% platform/baremetal/% platform/bios/% platform/efi/% lib/libc.c.ok
$(addprefix $(BUILD)/tidy/src/,$(TIDY_FREESTANDING)): TIDY_CFLAGS = -ffreestanding -Isrc/include
$(BUILD)/tidy/%.ok: % .clang-tidy $(call sources,src util tests,*.h)
	@mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- -std=gnu11 $(TIDY_CFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_DEPTH) > $@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-python:
	$(Q)$(if $(strip $(LINT_PYTHON)),$(PYTHON) -m flake8 $(LINT_PYTHON))
	$(Q)$(if $(strip $(LINT_TYPED)),MYPYPATH=util $(PYTHON) -m mypy --strict --scripts-are-modules \
		--explicit-package-bases --cache-dir $(BUILD)/mypy $(LINT_TYPED))

lint-shell:
	$(Q)$(if $(strip $(LINT_SHELL)),shellcheck $(LINT_SHELL))

lint-layers:
	$(Q)util/check-layers
