/*
 * What each of bios, efi, ofw and host in src/platform supplies, besides the configuration space
 * and register accessors of pci.h and its image formats (image.h).
 */
#pragma once

#include <ipxe/span.h>
#include <ipxe/time.h>

struct dma;
struct pci_device;

/* The platform calls this once. It returns when nothing booted, with every card stopped. */
int ibboot_main(void);

enum platform_kind {
	PLATFORM_BIOS,
	PLATFORM_EFI,
	PLATFORM_OFW
};

struct platform_info {
	enum platform_kind kind;    /* for what we tell servers and scripts, never for behaviour */
	const char *name;	    /* iPXE's ${platform}, such as "pcbios" */
	uint16_t dhcp_architecture; /* RFC 4578 section 2.1 */
	bool has_pxe_api;	    /* a boot loader can run on top of us */
	struct span
		startup_script; /* from the stick, or passed by whoever loaded us; may be empty */
	const char *startup_script_name;
	struct span stamp;	 /* the whole slot (stamp.h), valid for good; may be empty */
	struct span smbios;	 /* the structure table; may be empty */
	uint16_t smbios_version; /* major << 8 | minor */
	uint8_t loaded_by[6]; /* the MAC of the port from which the firmware loaded us, or zeroes */
};
extern struct platform_info platform;

/* What the machine's firmware says of it. */
uint64_t platform_ram_bytes(void);			      /* what an operating system may use */
const uint8_t *platform_acpi_rsdp(void);		      /* NULL if there is none */
struct span platform_map_table(uint64_t address, size_t len); /* empty if it is out of reach */

/* Time. */
uint64_t platform_time_us(void); /* monotonic and cheap */
/* Nothing has happened since `idle_since`. May rest, but not past `until` or for long. */
void platform_idle(uint64_t idle_since, deadline_t until);
bool platform_wall_clock(uint64_t *unix_seconds);
/* Fit for keys. False if the machine has no source. */
bool platform_entropy(void *bytes, size_t len);

/* Console bytes: UTF-8 and ANSI escapes both ways, as a serial terminal has them. */
void platform_console_write(const char *text, size_t len);
int platform_console_read(void); /* -1 if there is none */

/* Not zeroed, 16-byte aligned, NULL on failure. */
void *platform_heap_alloc(size_t size);
void platform_heap_free(void *block);

/*
 * Pages of RAM; sizes are whole pages and the contents are undefined. Any part of an allocation may
 * be freed. Allocations come from the top, ending at or below `limit`, so that images can grow
 * upwards from the bottom of the largest free run.
 */
void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit);
bool platform_pages_claim(void *start, size_t size); /* exactly these, if they are free */
void platform_pages_free(void *start, size_t size);
size_t platform_pages_largest_run(void **start);

/* For PCI devices, as in struct device_ops. */
int platform_dma_alloc(struct dma *dma, size_t alignment);
void platform_dma_free(struct dma *dma);

/* Calls pci_add for each function that is present, first for the card that we were started from. */
void platform_pci_scan(void);
/* Makes the device ours, where someone else may be driving it. Runs before its driver starts. */
int platform_pci_claim(struct pci_device *pci);
void platform_pci_release(struct pci_device *pci);
int platform_mmio_map(struct pci_device *pci, unsigned int bar, uint64_t bus_address, uint64_t size,
		      uint64_t *regs);

/* Task stacks. `entry` never returns. NULL stands for the root task's context. */
struct context;
struct context *platform_context_create(void (*entry)(void));
void platform_context_destroy(struct context *context);
void platform_context_switch(struct context *from, struct context *to);

/*
 * Packaged libraries use the red zone, SSE and a stack canary at %fs:0x28. This calls `function`
 * in a state where that is safe, which masks interrupts: keep it short, and never wait in it.
 */
int platform_library_call(int (*function)(void *argument), void *argument);

/* These stop the cards first, and return only on failure. */
int platform_reboot(void);
int platform_power_off(void);
/* `loader` names a file on the disk, for firmware that starts files. NULL: the usual one. */
int platform_boot_disk(unsigned int bios_drive, const char *loader);

/* After a fatal error has been printed and the cards are halted. */
_Noreturn void platform_abort(void);
