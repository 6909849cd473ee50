/* Chooses the file system whose loader is started, on a remote disk or a local one. */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "../path.h"
#include "../text.h"
#include "../uefi/files.h"
#include "drive.h"

#define ANY_DRIVE 0
#define FIRST_DISK 0x80
#define LABEL_ROOM_BYTES 512

/* In the data of a partition's node (UEFI 2.10, section 10.3.5.1). */
enum {
	PARTITION_SIGNATURE = 20,
	PARTITION_SIGNATURE_TYPE = 37,
	SIGNATURE_IS_GUID = 2,
};

struct choice {
	struct efi_loader_search search;
	const struct san_boot_options *options;
};

static bool has_guid(efi_handle_t volume, const uint8_t *uuid)
{
	const struct efi_path *node =
		efi_path_find(efi_protocol(volume, &efi_path_guid), EFI_NODE_PARTITION);
	struct efi_guid guid = { load_be32(uuid), load_be16(uuid + 4), load_be16(uuid + 6), { 0 } };
	struct span data = node ? efi_node_data(node) : span_of(NULL, 0);

	memcpy(guid.rest, uuid + 8, sizeof(guid.rest));
	return data.len > PARTITION_SIGNATURE_TYPE &&
	       data.data[PARTITION_SIGNATURE_TYPE] == SIGNATURE_IS_GUID &&
	       !memcmp(data.data + PARTITION_SIGNATURE, &guid, sizeof(guid));
}

static bool has_label(struct efi_file *root, const char *wanted)
{
	uint64_t room[LABEL_ROOM_BYTES / sizeof(uint64_t)] = { 0 };
	const struct efi_volume_info *info = (const void *)room;
	size_t size = sizeof(room) - sizeof(efi_char_t);

	if (efi_failed(root->get_info(root, &efi_volume_info_guid, &size, room)))
		return false;

	char *label = efi_text_to_utf8(span_of(info->label, efi_text_size(info->label)));
	bool is_same = label && span_equals_nocase(span_of_string(label), wanted);

	mem_free(label);
	return is_same;
}

static bool has_file(struct efi_file *root, const char *name)
{
	efi_char_t *text = efi_text_from_utf8(name);
	struct efi_file *file;
	bool exists = text && !efi_failed(root->open(root, &file, text, EFI_FILE_MODE_READ, 0));

	if (exists)
		file->close(file);
	mem_free(text);
	return exists;
}

static bool suits(const struct efi_loader_search *search, efi_handle_t volume)
{
	const struct san_boot_options *options =
		container_of(search, struct choice, search)->options;
	struct efi_file_system *system = efi_protocol(volume, &efi_file_system_guid);
	struct efi_file *root;

	if ((options->uuid && !has_guid(volume, options->uuid)) ||
	    efi_failed(system->open_volume(system, &root)))
		return false;

	bool does = (!options->label || has_label(root, options->label)) &&
		    (!options->extra || has_file(root, options->extra));

	root->close(root);
	return does;
}

static struct choice choice_by(const struct san_boot_options *options)
{
	bool is_choosy = options->uuid || options->label || options->extra;

	return (struct choice){ { .loader = options->filename, .suits = is_choosy ? suits : NULL },
				options };
}

/* -EAGAIN if it has no such loader. */
static int try_drive(struct san_disk *disk, const struct san_boot_options *options)
{
	struct choice choice = choice_by(options);
	int rc = efi_initrd_offer(
		NULL); /* no image of ours is the initrd of a kernel on this disk */

	if (rc)
		return rc;
	choice.search.disk = efi_drive_path(disk);
	efi_drives_expect_calls = true;
	rc = efi_boot_loader(&choice.search);
	efi_drives_expect_calls = false;
	efi_initrd_withdraw();
	return rc;
}

int efi_drive_boot(struct san_disk *disk, const struct san_boot_options *options)
{
	int rc = try_drive(disk, options);

	if (rc != -EAGAIN)
		return rc;
	return error_set(
		-ENOENT, "Drive 0x%02x has no %sFAT file system with the file %.200s.%s",
		disk->drive, choice_by(options).search.suits ? "such " : "",
		options->filename ?: EFI_REMOVABLE_LOADER,
		options->filename ? "" : " It may be made for a BIOS only, or need --filename.");
}

/* As in iPXE, local disks take the numbers that remote ones have left. */
int efi_drive_boot_local(unsigned int drive, const struct san_boot_options *options)
{
	struct choice choice = choice_by(options);
	unsigned int local = drive;

	list_for_each(struct san_disk, disk, &san_disks, link) {
		int rc = drive == ANY_DRIVE ? try_drive(disk, options) : -EAGAIN;

		if (rc != -EAGAIN)
			return rc;
		local -= disk->drive >= FIRST_DISK && disk->drive < drive;
	}
	return efi_boot_local_disk(local, &choice.search);
}
