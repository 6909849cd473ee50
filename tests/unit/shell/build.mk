# test_growth counts the basic blocks that the interpreter runs. So it has its own build of that,
# which calls the firmware's string functions in place of libc's.
COUNTED_SRCS := $(call sources,src/shell src/core/settings,*.c) src/boot/image.c src/boot/storage.c \
	$(patsubst %,src/core/%.c,console error memory) $(patsubst %,src/lib/%.c,format libc span)
COUNTED_OBJS := $(COUNTED_SRCS:%.c=$(BUILD)/host/counted/%.o)
COUNTED_BY_LENGTH := memcpy memmove memset
COUNTED_NAMES := $(COUNTED_BY_LENGTH) memcmp memchr strlen strnlen strcmp strncmp strchr strrchr strstr

$(BUILD)/host/counted/%.o: %.c
	$(call compile,$(COMMON_CFLAGS) -O1 -fno-builtin -Isrc/include -fsanitize-coverage=trace-pc \
		-DLIBC_WANTED $(foreach name,$(COUNTED_NAMES),-D$(name)=counted_$(name)))

$(BUILD)/unit/shell/test_growth: $(BUILD)/host/tests/unit/shell/test_growth.o $(COUNTED_OBJS) \
		$(call host_objects,$(filter-out $(COUNTED_SRCS),$(HOST_SRCS))) $(BUILD)/host/support.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(CORE_LIBS) -lcmocka \
		$(foreach name,$(COUNTED_BY_LENGTH),-Wl,--wrap=counted_$(name))

# This test watches the heap.
$(BUILD)/unit/shell/test_limits: CORE_LIBS += -Wl,--wrap=platform_heap_alloc

$(BUILD)/unit/shell/test_lean: $(BUILD)/host/tests/unit/shell/test_lean.o \
		$(filter-out $(BUILD)/host/src/shell/editor/%,$(HOST_OBJS)) $(BUILD)/host/support.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(CORE_LIBS) -lcmocka
