# This test hands over to a kernel as ibboot-host does.
$(BUILD)/unit/boot/test_any_card: $(call host_objects,src/platform/host/program/linux.c)
