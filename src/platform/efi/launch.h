/* Starting UEFI programs, and what they find of us. */
#pragma once

#include <ipxe/image.h>

#include "environment.h"
#include "pe.h"

/* The name under which the joined initrd is a file, as with iPXE. */
#define EFI_JOINED_INITRD "initrd.magic"

struct efi_program {
	const char *name;
	const struct efi_path *path;
	struct span bytes; /* empty: the firmware reads it from `path` */
	bool known_unsigned;

	efi_handle_t handle;
	struct efi_loaded_image *loaded;
};

/* program.c. Loading is where Secure Boot decides. */
int efi_program_load(struct efi_program *program);
/* Lends it the machine. It is unloaded afterwards, unless it is a driver that stays. */
int efi_program_start(struct efi_program *program, struct span options);

/* volume.c: the loaded images as a read-only file system. */
efi_status_t efi_volume_install(efi_handle_t handle, const struct image *program);
void efi_volume_uninstall(efi_handle_t handle);

/* initrd.c: offers the initrd of `kernel` by LoadFile2, or none for NULL, in place of any other. */
int efi_initrd_offer(const struct image *kernel);
void efi_initrd_withdraw(void);

struct efi_launch {
	struct image *image;
	const char *cmdline; /* NULL: no load options at all */
	bool offers_initrd;  /* by LoadFile2 */
	/* If set, this takes the place of StartImage. */
	int (*enter)(const struct efi_launch *launch, const struct efi_program *program);

	struct pe_header pe;
	efi_handle_t device; /* what the program takes to have been loaded from */
};

/* launch.c. The first fills in `pe`. The second runs the image from `device`, or from a new one. */
int efi_launch_parse(struct efi_launch *launch);
int efi_launch_run(struct efi_launch *launch);
