/* What the files of this folder share. */
#pragma once

#include <ipxe/san.h>

#include "../launch.h"

/* block_io.c */
int efi_drive_hook(struct san_disk *disk);
int efi_drive_unhook(struct san_disk *disk);
const struct efi_path *efi_drive_path(const struct san_disk *disk);
/* While set, the drives also serve in the foreground, since we are calling their clients. */
extern bool efi_drives_expect_calls;

/* boot.c */
int efi_drive_boot(struct san_disk *disk, const struct san_boot_options *options);
int efi_drive_boot_local(unsigned int drive, const struct san_boot_options *options);
