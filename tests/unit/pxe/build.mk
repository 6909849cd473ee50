$(BUILD)/unit/pxe/test_stream: $(call host_objects,src/platform/bios/pxe/files/stream.c)
$(BUILD)/unit/pxe/test_stream: CORE_LIBS += -Wl,--wrap=fetch_run
