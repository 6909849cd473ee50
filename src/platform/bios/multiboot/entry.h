/* Where the kernel's entry code and its boot information go. */
#pragma once

/* Low in base memory, since Xen puts code of its own at the top before it has read them. */
#define ENTRY_CODE_ADDRESS 0x10000
#define ENTRY_STACK_BYTES 0x1000
#define INFORMATION_ADDRESS (ENTRY_CODE_ADDRESS + ENTRY_STACK_BYTES)
#define INFORMATION_END 0x70000
