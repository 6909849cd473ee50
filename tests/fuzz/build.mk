# Each fuzz_NAME.c is a libFuzzer target, linked with the host build. It starts from the seeds that
# the function NAME in seeds/ makes, and from any files in corpus/NAME. NAME.reach is its floor of
# coverage, and NAME.dict an optional dictionary. Other .c files here are support for any target.
.PHONY: fuzz fuzz-smoke

FUZZ_SECONDS ?= 300
FUZZ_SMOKE_RUNS ?= 10000
FUZZ_SRCS := $(call sources,tests/fuzz,fuzz_*.c)
FUZZ_SUPPORT_SRCS := $(filter-out $(FUZZ_SRCS),$(call sources,tests/fuzz,*.c)) \
	tests/unit/net/fake_net.c tests/unit/net/fake_ethernet.c tests/unit/net/tcp_peer.c \
	tests/unit/fetch/web_peer.c tests/unit/ib/fake_card.c
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(FUZZ_SRCS))
FUZZ_CHOSEN := $(foreach name,$(FUZZ_NAMES),$(if $(findstring $(or $(ONLY),$(name)),$(name)),$(name)))
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_CFLAGS := $(COMMON_CFLAGS) -gline-tables-only -O1 -finline-hint-functions -D_GNU_SOURCE \
	$(FUZZ_SANITIZE) $(TEST_INCLUDES)
fuzz_objects = $(patsubst %.c,$(BUILD)/fuzz/objects/%.o,$(1))

# Only the firmware's own branches steer the fuzzer. Its functions stay apart, for the floor to name.
$(BUILD)/fuzz/%: CC := clang
$(BUILD)/fuzz/objects/%.o: %.c
	$(call compile,$(FUZZ_CFLAGS) $(if $(filter $(CORE_SRCS),$<),-fsanitize=fuzzer-no-link))

$(BUILD)/fuzz/support.a: $(call fuzz_objects,$(FUZZ_SUPPORT_SRCS))
	$(Q)rm -f $@ && ar rcsT $@ $^

$(BUILD)/fuzz/fuzz_%: $(call fuzz_objects,tests/fuzz/fuzz_%.c $(HOST_SRCS)) $(BUILD)/fuzz/support.a
	$(Q)$(CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ $(CORE_LIBS)

# The shell's targets run commands, of which some would end the process.
$(addprefix $(BUILD)/fuzz/fuzz_,script keys stamp): CORE_LIBS += \
	$(foreach name,platform_reboot platform_power_off platform_boot_disk,-Wl,--wrap=$(name))

# Runs target $* on the corpus folder $(1), which it adds to, with the options $(2).
define run_fuzzer
$(Q)$< $(2) -timeout=60 -close_fd_mask=1 -artifact_prefix=$<- \
	$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(1) $(wildcard tests/fuzz/corpus/$*) \
	> $<.log 2>&1 || { grep -v COVERED_ $<.log | tail -n 60; echo "FAILED: $<"; exit 1; }
@echo "$<: $$(sed -n 's/^#\([0-9]*\).DONE *cov: \([0-9]*\).*/\1 runs, \2 edges/p' $<.log)"
endef

fuzz: $(FUZZ_CHOSEN:%=fuzz-long-%) ## Fuzz each parser for FUZZ_SECONDS (300); ONLY=text picks some
fuzz-smoke: $(FUZZ_CHOSEN:%=fuzz-smoke-%) ## Fuzz each parser briefly, and check what it reaches

.PHONY: $(FUZZ_NAMES:%=fuzz-long-%) $(FUZZ_NAMES:%=fuzz-smoke-%)
$(FUZZ_NAMES:%=fuzz-long-%): fuzz-long-%: $(BUILD)/fuzz/fuzz_%
	$(Q)$(PYTHON) tests/fuzz/seeds $* $(BUILD)/fuzz/corpus/$*
	$(call run_fuzzer,$(BUILD)/fuzz/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

# The seeds alone must reach the floor: mutation follows addresses, so it differs from run to run.
$(FUZZ_NAMES:%=fuzz-smoke-%): fuzz-smoke-%: $(BUILD)/fuzz/fuzz_%
	$(Q)rm -rf $(BUILD)/fuzz/smoke/$*
	$(Q)$(PYTHON) tests/fuzz/seeds $* $(BUILD)/fuzz/smoke/$*
	$(call run_fuzzer,$(BUILD)/fuzz/smoke/$*,-runs=0 -print_coverage=1)
	$(Q)$(PYTHON) tests/fuzz/check_reach.py tests/fuzz/$*.reach $<.log
	$(call run_fuzzer,$(BUILD)/fuzz/smoke/$*,-seed=1 -runs=$(FUZZ_SMOKE_RUNS))

-include $(call sources,$(BUILD)/fuzz/objects,*.d)
