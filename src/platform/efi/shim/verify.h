#pragma once

#include "../launch.h"

/* As in struct efi_shim. */
efi_status_t efi_shim_load(struct efi_program *program);
