/*
 * The Network Interface Identifier. Older PXE code ignores a port without one. EDK2's puts its
 * version in DHCP requests, and learns from it not to make boot options for IPv6.
 *
 * It must point to an UNDI, the interface from which a firmware builds its own Simple Network
 * Protocol. We supply that protocol ourselves, so our UNDI refuses every command. It lists no bus,
 * which keeps EDK2's SnpDxe from trying it, and iPXE goes on to the Simple Network Protocol.
 */
#include "port.h"

#define UNDI_REVISION 2
#define UNDI_MAJOR 3
#define UNDI_MINOR 1
#define UNDI_ENTRY_IS_AN_ADDRESS 0x40000000
#define UNDI_UNSUPPORTED 0x000c
#define UNDI_COMMAND_FAILED 0x8000

static EFIAPI void refuse(struct efi_undi_command *command)
{
	command->status_code = UNDI_UNSUPPORTED;
	command->status_flags = UNDI_COMMAND_FAILED;
}

static _Alignas(16) struct efi_undi undi = {
	.signature = "!PXE",
	.len = sizeof(undi),
	.revision = UNDI_REVISION,
	.major = UNDI_MAJOR,
	.minor = UNDI_MINOR,
	.implementation = UNDI_ENTRY_IS_AN_ADDRESS,
	.entry = refuse,
};

void efi_nii_init(struct efi_nii *nii)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < sizeof(undi); i++)
		sum += ((const uint8_t *)&undi)[i];
	undi.checksum -= sum;
	*nii = (struct efi_nii){
		.revision = EFI_NII_REVISION,
		.undi = &undi,
		.name = "UNDI",
		.type = EFI_NII_UNDI,
		.major = UNDI_MAJOR,
		.minor = UNDI_MINOR,
	};
}
