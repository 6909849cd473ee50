/* What the files of this folder share. */
#pragma once

#include <ipxe/der.h>
#include <ipxe/error.h>
#include <ipxe/x509.h>

/* Of two distinguished names. */
bool x509_same_name(struct span a, struct span b);
/*
 * Whether all names of a certificate below `ca` keep to its name constraints. `host` is one
 * more name that it is taken to have, or NULL.
 */
int x509_check_name_constraints(const struct certificate *ca, const struct certificate *below,
				const char *host);

/* Refuses a key that we cannot use, or that is too weak. Calls BearSSL. */
int x509_check_key(const struct certificate *certificate);
/* BearSSL's verdict on a chain from path[0] up to the stamped CA path[top]. */
int x509_ask_library(const struct certificate *const *path, size_t top, uint64_t now);
struct short_text x509_oid_text(struct span oid);
