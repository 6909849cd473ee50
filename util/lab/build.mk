# The software fabric. Unit tests link the library; util/iblab runs the program.

LAB_LIB_SRCS := $(filter-out util/lab/daemon/%,$(call sources,util/lab,*.c))
LAB_OBJS := $(patsubst %.c,$(BUILD)/lab/%.o,$(call sources,util/lab,*.c))

# Each byte of a download is summed twice and copied twice here, so the lab is what a fast node waits
# for. libc copies a packet faster than the string instructions that the compiler would choose.
LAB_OPTIMISE := -O3 -mstringop-strategy=libcall

$(BUILD)/lab/%.o: %.c
	$(call compile,$(COMMON_CFLAGS) $(LAB_OPTIMISE) -D_GNU_SOURCE -Iutil/lab)

$(BUILD)/iblab-fabric: $(LAB_OBJS)
	$(Q)$(CC) -o $@ $^

lab: $(BUILD)/iblab-fabric

# Redirected, the BIOS would clear the terminal as Linux starts, and the firmware's lines with it.
.PHONY: demo-run
demo-run:
	IBLAB_BUILD=$(BUILD) util/iblab boot --no-redirect --timeout 600 \
		--until 'demo: the initrd arrived intact' </dev/null

-include $(LAB_OBJS:.o=.d)

.PHONY: test-mlx5-model
test-mlx5-model: lab ## Run Linux and iPXE on each model of Connect-IB and ConnectX-4 to -8
	$(Q)$(PYTEST) -m slow tests/e2e/test_mlx5_model.py

.PHONY: test-lab-storage
test-lab-storage: lab ## Run Linux and iPXE against the Linux head's NFS and SRP, on more cards
	$(Q)$(PYTEST) -m slow tests/e2e/test_lab_storage.py
