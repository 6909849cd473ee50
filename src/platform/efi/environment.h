/* Our place in the UEFI firmware, and the services that every file here uses. */
#pragma once

#include <ipxe/error.h>

#include "uefi/devices.h"

struct efi_environment {
	efi_handle_t image;
	struct efi_loaded_image *loaded;
	struct efi_system_table *system;
	struct efi_boot_services *boot;
	bool exited; /* ExitBootServices has been called: no service may allocate or free */
};
extern struct efi_environment efi;

/* The entry point: application.c has one, and driver.c has the other. */
EFIAPI efi_status_t efi_main(efi_handle_t image, struct efi_system_table *system);

void efi_environment_init(efi_handle_t image, struct efi_system_table *system);

/* NULL if the handle lacks it. */
void *efi_protocol(efi_handle_t handle, const struct efi_guid *guid);
/* Its first instance on any handle, or NULL. */
void *efi_find_protocol(const struct efi_guid *guid);

struct efi_handles {
	efi_handle_t *at;
	size_t count;
};
struct efi_handles efi_handles_with(const struct efi_guid *guid);
void efi_handles_free(struct efi_handles handles);

const char *efi_status_text(efi_status_t status);
int efi_status_code(efi_status_t status);
/* Stores "what: the status in words". */
#define efi_error(status, pattern, ...) \
	error_set(efi_status_code(status), pattern ": %s.", ##__VA_ARGS__, efi_status_text(status))

/* Stands for any protocol function that we do not offer: the caller removes the arguments. */
EFIAPI efi_status_t efi_unsupported(void);

/* variables.c. A global variable is to be given to mem_free, and NULL if it is not set. */
void *efi_variable(const efi_char_t *name, size_t *size);
bool efi_secure_boot_is_on(void);
void efi_variables_offer(void); /* as settings */

/* console.c */
void efi_console_init(void);

/* memory.c: gives back whatever is still allocated, before the image is unloaded. */
void efi_memory_release_all(void);

/* machine.c: starts the clock, unless it runs, and finds SMBIOS. */
void efi_machine_probe(void);

/* faults.c: takes CPU exceptions and guards the stacks, or gives both up. Calls alternate. */
void efi_catch_faults(bool wanted);

/*
 * control.c: who has the machine. While another program has it we are in the background: a timer
 * runs the pollers, so that the subnet manager gets its answers, and the watchdog, the keyboard and
 * CPU exceptions are that program's. ExitBootServices, or a legacy boot, stops the cards.
 *
 * Our code is not re-entrant. In the background, every way in holds efi_lock, which keeps timer
 * events out. In the foreground the timer is off and the ports refuse their clients.
 *
 * Never hold the lock while connecting or disconnecting drivers, uninstalling a protocol, loading
 * a program or reading a key: some firmware hangs if those are called at a raised level.
 */
efi_status_t efi_control_init(void); /* in the background, not yet polling */
void efi_control_finish(void);
void efi_set_polling(bool polling);
bool efi_may_serve(void); /* in the background, and before ExitBootServices */
/* Runs ibboot_main in the foreground. */
int efi_run_ibboot(void);
/* From the foreground: hands the machine to a program, and takes it back. */
void efi_lend_machine(void);
void efi_reclaim_machine(void);

efi_tpl_t efi_lock(void);

static inline void efi_unlock(efi_tpl_t previous)
{
	efi.boot->restore_tpl(previous);
}
