# The software fabric. Unit tests link the library; util/iblab runs the program.

LAB_LIB_SRCS := $(filter-out util/lab/daemon/%,$(call sources,util/lab,*.c))
LAB_OBJS := $(patsubst %.c,$(BUILD)/lab/%.o,$(call sources,util/lab,*.c))

$(BUILD)/lab/%.o: %.c
	$(call compile,$(COMMON_CFLAGS) -O2 -D_GNU_SOURCE -Iutil/lab)

$(BUILD)/iblab-fabric: $(LAB_OBJS)
	$(Q)$(CC) -o $@ $^

lab: $(BUILD)/iblab-fabric

# Redirected, the BIOS would clear the terminal as Linux starts, and the firmware's lines with it.
.PHONY: demo-run
demo-run:
	IBLAB_BUILD=$(BUILD) util/iblab boot --no-redirect --timeout 600 \
		--until 'demo: the initrd arrived intact' </dev/null

-include $(LAB_OBJS:.o=.d)
