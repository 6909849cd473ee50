/*
 * shim starts only programs that carry this table, by which they can be revoked without revoking
 * their key. Raise the generation with each release that mends a way around Secure Boot.
 */
#include <ipxe/version.h>

#define GENERATION "1"

/* Component, generation, vendor, package, version, reference. shim refuses an empty field. */
static const char sbat[] __attribute__((used, section(".sbat"))) =
	"sbat,1,SBAT Version,sbat,1,https://github.com/rhboot/shim/blob/main/SBAT.md\n"
	"ibboot," GENERATION ",ibboot,ibboot," IBBOOT_VERSION ",docs/uefi.md\n";
