/* Booting a disk: by the firmware's boot entries, else by the removable-media path. */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "card.h"
#include "launch.h"
#include "path.h"
#include "text.h"
#include "uefi/files.h"

#define FIRST_DISK 0x80
#define PCI_CLASS_STORAGE 0x01
#define LOAD_OPTION_ACTIVE 1
#define LOAD_OPTION_CATEGORY 0x1f00 /* 0 for something that boots */

struct search {
	const struct efi_loader_search *wanted;
	struct efi_handles volumes;
	struct error refusal; /* of a loader that is there but cannot be loaded */
};

/* Firmware that boots from the network need not have started its disk drivers. */
static void connect_storage(void)
{
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (pci->class_code >> 16 == PCI_CLASS_STORAGE)
			efi.boot->connect_controller(efi_card_of(pci)->handle, NULL, NULL, true);
}

static const struct efi_path *find_disk(unsigned int index)
{
	struct efi_handles all = efi_handles_with(&efi_block_io_guid);
	const struct efi_path *path = NULL;

	for (size_t i = 0; i < all.count && !path; i++) {
		const struct efi_block_io *io = efi_protocol(all.at[i], &efi_block_io_guid);
		const struct efi_path *each = efi_protocol(all.at[i], &efi_path_guid);

		if (io->media->present && !io->media->is_partition && !efi_is_on_own_device(each) &&
		    index-- == 0)
			path = each;
	}
	efi_handles_free(all);
	return path;
}

/* NULL for one that is on no disk, or is not what the search wants. */
static const struct efi_path *volume_path(const struct search *search, size_t index)
{
	efi_handle_t volume = search->volumes.at[index];
	const struct efi_path *path = efi_protocol(volume, &efi_path_guid);
	const struct efi_loader_search *wanted = search->wanted;

	if (!efi_protocol(volume, &efi_block_io_guid) ||
	    (wanted->disk ? !efi_path_starts_with(path, wanted->disk)
			  : efi_is_on_own_device(path)) ||
	    (wanted->suits && !wanted->suits(wanted, volume)))
		return NULL;
	return path;
}

/* Starting ourselves again would be a loop. */
static bool is_our_own_file(efi_handle_t volume, const char *name)
{
	char *ours =
		volume == efi.loaded->device ? efi_path_file_name(efi.loaded->file_path) : NULL;
	bool same = ours && span_equals_nocase(span_of_string(ours), name);

	mem_free(ours);
	return same;
}

/* -EAGAIN: nothing was started, so the search goes on. */
static int try_loader(struct search *search, size_t index, const char *name, struct span options)
{
	const struct efi_path *volume = volume_path(search, index);

	if (!volume || is_our_own_file(search->volumes.at[index], name))
		return -EAGAIN;

	struct efi_path *path = efi_path_with_file(volume, name);
	struct efi_program program = { .name = name, .path = path };
	int rc = path ? efi_program_load(&program) : -ENOMEM;

	mem_free(path);
	if (rc) {
		if (rc != -ENOENT)
			error_save(&search->refusal, rc);
		return -EAGAIN;
	}
	if (!shutdown_keeps_cards)
		device_remove_all();
	rc = efi_program_start(&program, options);
	return rc ? rc
		  : error_set(-ECONNRESET, "%s on the %s disk booted nothing.", name,
			      efi_is_on_own_device(volume) ? "remote" : "local");
}

static bool same_partition(const struct efi_path *volume, const struct efi_path *wanted)
{
	const struct efi_path *node = efi_path_find(volume, EFI_NODE_PARTITION);

	return node && efi_node_len(node) == efi_node_len(wanted) &&
	       memcmp(node, wanted, efi_node_len(node)) == 0;
}

/* UEFI 2.10, section 3.1.3: attributes, the path's length, a description, the path, options. */
static int try_entry(struct search *search, struct span entry)
{
	struct span head, path;
	efi_char_t character = 1;

	if (!span_take(&entry, 6, &head) ||
	    (load_le32(head.data) & (LOAD_OPTION_ACTIVE | LOAD_OPTION_CATEGORY)) !=
		    LOAD_OPTION_ACTIVE)
		return -EAGAIN;
	while (character && span_take_bytes(&entry, &character, sizeof(character)))
		continue;
	if (!span_take(&entry, load_le16(head.data + 4), &path) || !efi_path_is_whole(path))
		return -EAGAIN;

	const struct efi_path *partition = efi_path_find((void *)path.data, EFI_NODE_PARTITION);
	char *name = efi_path_file_name(partition);
	int rc = -EAGAIN;

	for (size_t i = 0; name && *name && i < search->volumes.count && rc == -EAGAIN; i++)
		if (same_partition(volume_path(search, i), partition))
			rc = try_loader(search, i, name, entry);
	mem_free(name);
	return rc;
}

static int try_boot_order(struct search *search)
{
	size_t order_size, size;
	uint16_t *order = efi_variable(u"BootOrder", &order_size);
	int rc = -EAGAIN;

	for (size_t i = 0; order && i < order_size / sizeof(*order) && rc == -EAGAIN; i++) {
		char name[sizeof("Boot0000")];

		format(name, sizeof(name), "Boot%04X", order[i]);
		efi_char_t *variable = efi_text_from_utf8(name);
		void *entry = variable ? efi_variable(variable, &size) : NULL;
		if (entry)
			rc = try_entry(search, span_of(entry, size));
		mem_free(entry);
		mem_free(variable);
	}
	mem_free(order);
	return rc;
}

int efi_boot_loader(const struct efi_loader_search *wanted)
{
	struct search search = { .wanted = wanted,
				 .volumes = efi_handles_with(&efi_file_system_guid) };
	int rc = wanted->loader ? -EAGAIN : try_boot_order(&search);

	for (size_t i = 0; i < search.volumes.count && rc == -EAGAIN; i++)
		rc = try_loader(&search, i, wanted->loader ?: EFI_REMOVABLE_LOADER,
				span_of(NULL, 0));
	efi_handles_free(search.volumes);

	if (rc != -EAGAIN) {
		struct error failure;

		error_save(&failure, rc);
		device_start_all();
		return error_restore(&failure);
	}
	return search.refusal.rc ? error_restore(&search.refusal) : rc;
}

/* UEFI has no drive numbers. The first stands for whichever disk boots, as scripts mean it. */
int efi_boot_local_disk(unsigned int bios_drive, struct efi_loader_search *search)
{
	connect_storage();
	search->disk = bios_drive > FIRST_DISK ? find_disk(bios_drive - FIRST_DISK) : NULL;
	if (bios_drive > FIRST_DISK && !search->disk)
		return error_set(-ENODEV, "There is no local disk 0x%x.", bios_drive);

	int rc = efi_boot_loader(search);

	if (rc != -EAGAIN)
		return rc;
	if (search->suits)
		return error_set(-ENOENT, "No local disk has a loader on such a file system.");
	if (search->loader)
		return error_set(-ENOENT, "No local disk has the file %.200s.", search->loader);
	return error_set(-ENODEV, "No local disk has a UEFI boot loader: no boot entry names one, "
				  "and there is no " EFI_REMOVABLE_LOADER ".");
}

int platform_boot_disk(unsigned int bios_drive, const char *loader)
{
	return efi_boot_local_disk(bios_drive, &(struct efi_loader_search){ .loader = loader });
}
