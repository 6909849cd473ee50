/*
 * Whether only verified images may run. Every image holds this, even one that cannot verify: with
 * the requirement stamped, such an image must refuse to boot.
 */
#pragma once

#include <ipxe/base.h>

/* By the stamped setting require-signatures, which nothing can lift. */
bool trust_is_stamped(void);
/* By that, or by trust_require. */
bool trust_is_required(void);
/* Fails if that would change a requirement that is stamped or permanent. */
int trust_require(bool required, bool permanent);
