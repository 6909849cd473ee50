/* Starting UEFI programs, and what they find of us. */
#pragma once

#include <ipxe/image.h>

#include "environment.h"
#include "pe.h"

/* The name under which the joined initrd is a file, as with iPXE. */
#define EFI_JOINED_INITRD "initrd.magic"
#define EFI_REMOVABLE_LOADER "\\EFI\\BOOT\\" CPU_EFI_LOADER

struct efi_program {
	const char *name;
	const struct efi_path *path;
	struct span bytes; /* empty: the firmware reads it from `path` */
	bool known_unsigned;

	bool shim_was_asked;
	efi_handle_t handle;
	struct efi_loaded_image *loaded;
};

/* program.c. Loading is where Secure Boot decides. */
int efi_program_load(struct efi_program *program);
efi_status_t efi_load_image(struct efi_program *program); /* LoadImage alone */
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
int efi_launch_load_and_start(const struct efi_launch *launch); /* once its files are offered */

/* What the optional folder shim does when Secure Boot has refused a program. */
struct efi_shim {
	/* Like efi_load_image, if a shim is running and vouches for the program. */
	efi_status_t (*load)(struct efi_program *program);
	/* Tries again under the shim that a script has named. Without one it returns `refusal`. */
	int (*launch)(const struct efi_launch *launch, int refusal);
};
TABLE_DECLARE(efi_shims, const struct efi_shim);

/* own_device.c: a handle with nothing but a path, for a program to be loaded from. */
struct efi_own_device {
	efi_handle_t handle;
	struct efi_path *path;
};
int efi_own_device_add(struct efi_own_device *device);
void efi_own_device_remove(struct efi_own_device *device);
bool efi_is_on_own_device(const struct efi_path *path);

/* disk.c */
struct efi_loader_search {
	const struct efi_path *disk; /* NULL: any local one */
	const char *loader;	     /* NULL: that of a boot entry, or the usual one */
	bool (*suits)(const struct efi_loader_search *search, efi_handle_t volume); /* optional */
};

/* -EAGAIN if there is no such loader. Otherwise it was refused, or has given control back. */
int efi_boot_loader(const struct efi_loader_search *wanted);
int efi_boot_local_disk(unsigned int bios_drive, struct efi_loader_search *search); /* sets disk */
