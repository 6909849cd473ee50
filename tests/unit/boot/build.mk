# The fake net has no InfiniBand port below it, so the test answers for one.
$(BUILD)/unit/boot/test_interrupted: CORE_LIBS += -Wl,--wrap=ipoib_status
