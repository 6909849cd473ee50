/* Devices on any bus, and starting and stopping them. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/list.h>
#include <ipxe/table.h>

struct device;
struct dma;

struct device_ops {
	/* Runs in a task of its own, beside other devices'. A failure leaves nothing behind. */
	int (*start)(struct device *device);
	/* Undoes start. May wait briefly, to take leave of the network. */
	void (*remove)(struct device *device);
	/* Stops the device and all its DMA for good. Never yields, allocates or frees. */
	void (*halt)(struct device *device);
	/* Given dma->device and dma->size, fills in the rest. Returns 0 or -ENOMEM. */
	int (*dma_alloc)(struct dma *dma, size_t alignment);
	void (*dma_free)(struct dma *dma);
};

struct device {
	/* The bus fills these before device_add, and zeroes the rest. */
	const struct device_ops *ops;
	char name[20];	/* "03:00.0" */
	uint32_t order; /* ports are numbered in this order, whichever device starts first */
	struct device *part_of; /* the card, if this is one port of it; else NULL */

	bool has_stand_in; /* other devices run the card for now, so this one is not started */
	struct list link;
	bool started;
	struct error failure; /* why the last start failed; rc is 0 if it did not */
	struct task *starter;
};

struct bus {
	/* Calls device_add for each device that has a driver and is not yet known. */
	void (*scan)(void);
};
TABLE_DECLARE(buses, const struct bus);
/* Scanned once those devices have been started, to add others in place of any that failed. */
TABLE_DECLARE(fallback_buses, const struct bus);

extern struct list devices;

void device_add(struct device *device);
void device_forget(struct device *device); /* removes it first */

int device_start(struct device *device);
void device_remove(struct device *device);
/* Scans, starts all stopped devices side by side, and prints each failure. Returns how many run. */
unsigned int device_start_all(void);
unsigned int device_count_running(void);
void device_remove_all(void);
void device_halt_all(void);
