/* Which of the handles with a Simple Network Protocol stand for a port that we may use. */
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "../path.h"
#include "../text.h"
#include "nic.h"

#define OWN_DRIVER_NAME "ibboot "

EFI_GUID(efi_wifi_guid, 0x1b0fb9bf, 0x699d, 0x4fdd, 0xa7c3, 0x2546681bf63b);

/* The name of the image that holds the protocol's code. */
struct short_text snp_driver_name(const struct efi_snp *snp)
{
	struct efi_handles all = efi_handles_with(&efi_component_name_guid);
	struct short_text text = {};

	for (size_t i = 0; i < all.count; i++) {
		struct efi_loaded_image *image = efi_protocol(all.at[i], &efi_loaded_image_guid);
		struct efi_component_name *names =
			efi_protocol(all.at[i], &efi_component_name_guid);
		const efi_char_t *name;

		if (!image || (uintptr_t)snp->transmit - (uintptr_t)image->base >= image->size ||
		    efi_failed(names->driver_name(names, "en", &name)))
			continue;

		char *utf8 = efi_text_to_utf8(span_of(name, efi_text_size(name)));
		format(text.text, sizeof(text.text), "%s", utf8 ?: "");
		mem_free(utf8);
	}
	efi_handles_free(all);
	return text;
}

efi_handle_t snp_handle_at(const struct efi_path *path)
{
	efi_handle_t handle;

	if (efi_failed(efi.boot->locate_device_path(&efi_snp_guid, &path, &handle)))
		return NULL;
	return efi_node_is_end(path) ? handle : NULL;
}

static unsigned int mac_nodes(const struct efi_path *path)
{
	unsigned int count = 0;

	for (; (path = efi_path_find(path, EFI_NODE_MAC)); path = efi_node_next(path))
		count++;
	return count;
}

/* By its name, so that a ROM or a program of any release is known. */
static bool is_ours(const struct efi_snp *snp)
{
	return !strncmp(snp_driver_name(snp).text, OWN_DRIVER_NAME, strlen(OWN_DRIVER_NAME));
}

static bool stands_for_the_same_port(efi_handle_t better, efi_handle_t handle)
{
	const struct efi_snp *snp = efi_protocol(handle, &efi_snp_guid);
	const struct efi_snp *other = efi_protocol(better, &efi_snp_guid);
	const struct efi_path *path = efi_protocol(handle, &efi_path_guid);
	const struct efi_path *other_path = efi_protocol(better, &efi_path_guid);

	if (!other || !other_path)
		return false;
	/* The firmware's PXE repeats the protocol on its IPv4 and IPv6 handles. */
	if (other->mode == snp->mode)
		return efi_path_starts_with(path, other_path);
	/* An iPXE that runs on the port keeps it, and offers a protocol of its own in its place. */
	return efi_path_starts_with(other_path, path) && mac_nodes(other_path) > mac_nodes(path);
}

bool snp_is_usable(efi_handle_t handle, struct efi_handles all)
{
	const struct efi_snp *snp = efi_protocol(handle, &efi_snp_guid);

	/* A radio loses its network when it is taken over, and cannot join it again unattended. */
	if (!snp || !efi_protocol(handle, &efi_path_guid) || efi_protocol(handle, &efi_wifi_guid))
		return false;
	for (size_t i = 0; i < all.count; i++)
		if (all.at[i] != handle && stands_for_the_same_port(all.at[i], handle))
			return false;
	return !is_ours(snp);
}
