/* The firmware inside a Linux process: what ibboot-host and the unit tests plug into it. */
#pragma once

#include <ipxe/platform.h>

/* RAM. Devices see it from HOST_RAM_BUS_BASE on, so the high half of each address counts. */
#define HOST_RAM_BUS_BASE (8 * GIB)
#define HOST_RAM_DEFAULT_MIB 1024
/* Optional; forgets all that was allocated. Returns a descriptor by which to share the RAM. */
int host_ram_create(size_t bytes);
size_t host_ram_free_bytes(void);
/* NULL unless all of the range is allocated, so DMA into freed pages shows. */
void *host_ram_for_device(uint64_t bus_address, size_t len);
/* After `count` more allocations from the heap or of pages, the next fails. Negative: never. */
void host_fail_allocation(long count);
bool host_allocation_may_succeed(void);

/* A PCI function. Values are numbers, of bytes in PCI's order, and BAR accesses come by bus
 * address. */
struct host_device {
	uint32_t (*config_read)(struct host_device *device, unsigned int offset,
				unsigned int width);
	void (*config_write)(struct host_device *device, unsigned int offset, unsigned int width,
			     uint32_t value);
	uint64_t (*bar_read)(struct host_device *device, uint64_t address, unsigned int width);
	void (*bar_write)(struct host_device *device, uint64_t address, unsigned int width,
			  uint64_t value);
};

/* Gives its BARs addresses, as a BIOS would: 64-bit ones above 4 GiB. Returns its PCI location. */
uint32_t host_plug(struct host_device *device);
void host_unplug_all(void); /* stops the drivers first */

/*
 * Switches to a clock that moves a microsecond at each reading and leaps while the firmware idles.
 * `world`, unless NULL, is called whenever it moves, and must not call the firmware.
 */
void host_clock_fake(void (*world)(uint64_t now_us));
void host_clock_advance(uint64_t us); /* the fake one; runs no poller */
uint64_t host_clock_peek(void);	      /* without moving it */
/* An eventfd that ends the firmware's rest. Devices signal it when they have written to RAM. */
int host_clock_wake_fd(void);
void host_set_wall_clock(uint64_t unix_seconds); /* 0: the real one */
void host_set_entropy(bool present);
extern const uint8_t *host_acpi_rsdp; /* the addresses in it and in its tables are pointers */

/* Sets what `platform` tells servers and scripts, as on an x86-64 machine with such firmware. */
void host_pose_as(enum platform_kind kind);
/* Makes a power-off, a reboot, a local disk and a kernel each give control back with an error. */
void host_fail_hand_overs(bool fail);
/* Stops the cards. If it is to fail, it starts them again when it poses as UEFI, as that does. */
int host_hand_over(const char *to);

/* From now on output is kept, not printed, and keys come from host_console_type. Empties both. */
void host_console_capture(void);
const char *host_console_text(void);
void host_console_type(const char *keys_typed);
