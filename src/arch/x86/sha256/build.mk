CORE_LIBS += -l:libcrypto.a

# The host build takes nothing else from src/arch. With this, it hashes as the firmware does.
$(BUILD)/ibboot-host: $(call host_objects,src/arch/x86/sha256/engine.c)
