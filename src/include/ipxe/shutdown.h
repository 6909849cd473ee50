/* What parts of the firmware do before it gives up the machine. */
#pragma once

#include <ipxe/base.h>
#include <ipxe/table.h>

enum shutdown_kind {
	SHUTDOWN_HAND_OVER, /* to another program, a reset or the power switch. It may yet fail */
	SHUTDOWN_EXIT,	    /* ibboot_main is about to return */
};

/* Runs in a task while the cards still do, and may wait briefly. Never runs on a panic. */
struct shutdown_hook {
	void (*prepare)(enum shutdown_kind kind);
};
TABLE_DECLARE(shutdown_hooks, const struct shutdown_hook);

#define SHUTDOWN_HOOK(prepare)                                          \
	static const struct shutdown_hook prepare##_hook = { prepare }; \
	TABLE_ENTRY(shutdown_hooks, prepare##_hook)

void shutdown_prepare(enum shutdown_kind kind);

/* A remote disk is hooked, so a local disk's loader or the next boot device needs the cards. */
extern bool shutdown_keeps_cards;
