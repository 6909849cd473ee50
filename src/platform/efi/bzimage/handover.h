/* Entering a loaded kernel with its initrd where it lies. */
#pragma once

#include "../launch.h"

bool efi_handover_possible(struct span kernel);
/* Returns only on failure. */
int efi_handover(const struct efi_launch *launch, const struct efi_program *program);
