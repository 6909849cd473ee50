/* The loaded images as one read-only directory, for initrd= and for programs that open files. */
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "launch.h"
#include "text.h"
#include "uefi/files.h"

enum file_kind {
	FILE_ROOT,
	FILE_IMAGE,
	FILE_JOINED_INITRD,
};

struct file {
	struct efi_file protocol;
	enum file_kind kind;
	const struct image *image;
	uint64_t position; /* in the root: how many entries have been read */
};

static const struct image *running_program;

static struct file *file_of(struct efi_file *protocol)
{
	return container_of(protocol, struct file, protocol);
}

static uint64_t size_of(const struct file *file)
{
	if (file->kind == FILE_JOINED_INITRD)
		return initrd_size(running_program);
	return file->image ? file->image->len : 0;
}

/* All files lie in the root, whatever directory the caller names. Case counts only in a tie. */
static bool look_up(const char *path, struct file *file)
{
	const char *name = efi_base_name(path);
	struct span wanted = span_of_string(name);

	if (!*name || strcmp(name, ".") == 0) {
		file->kind = FILE_ROOT;
		return true;
	}
	file->kind = FILE_IMAGE;
	list_for_each(struct image, image, &images, link)
		if (span_equals(wanted, image->name) ||
		    (!file->image && span_equals_nocase(wanted, image->name)))
			file->image = image;
	if (file->image)
		return true;
	file->kind = FILE_JOINED_INITRD;
	return span_equals_nocase(wanted, EFI_JOINED_INITRD) && size_of(file);
}

static efi_status_t hand_out(const struct file *file, struct efi_file **opened)
{
	efi_tpl_t previous = efi_lock();
	struct file *copy = mem_alloc(sizeof(*copy));
	efi_unlock(previous);

	if (!copy)
		return EFI_OUT_OF_RESOURCES;
	*copy = *file;
	*opened = &copy->protocol;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t open_file(struct efi_file *self, struct efi_file **opened,
				     const efi_char_t *name, uint64_t mode, uint64_t attributes)
{
	struct file file = { .protocol = *self };

	if (!opened || !name)
		return EFI_INVALID_PARAMETER;
	if (mode != EFI_FILE_MODE_READ)
		return EFI_WRITE_PROTECTED;

	efi_tpl_t previous = efi_lock();
	char *path = efi_text_to_utf8(span_of(name, efi_text_size(name)));
	efi_status_t status = EFI_OUT_OF_RESOURCES;
	if (path)
		status = look_up(path, &file) ? hand_out(&file, opened) : EFI_NOT_FOUND;
	mem_free(path);
	efi_unlock(previous);
	return status;
}

static EFIAPI efi_status_t close_file(struct efi_file *self)
{
	efi_tpl_t previous = efi_lock();

	mem_free(file_of(self));
	efi_unlock(previous);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t remove_file(struct efi_file *self)
{
	close_file(self);
	return EFI_WARN_DELETE_FAILURE;
}

/* Both kinds of information are a fixed part that starts with the whole size, and then a name. */
static efi_status_t give_info(void *fixed, size_t fixed_size, const char *name, size_t *size,
			      uint8_t *buffer)
{
	efi_char_t *text = efi_text_from_utf8(name);
	size_t room = *size;

	if (!text)
		return EFI_OUT_OF_RESOURCES;
	*size = *(uint64_t *)fixed = fixed_size + efi_text_size(text);
	if (buffer && room >= *size) {
		memcpy(buffer, fixed, fixed_size);
		memcpy(buffer + fixed_size, text, *size - fixed_size);
	}
	mem_free(text);
	return buffer && room >= *size ? EFI_SUCCESS : EFI_BUFFER_TOO_SMALL;
}

static efi_status_t describe_file(const struct file *file, size_t *size, void *buffer)
{
	struct efi_file_info info = {
		.file_size = size_of(file),
		.physical_size = size_of(file),
		.attributes =
			EFI_FILE_READ_ONLY | (file->kind == FILE_ROOT ? EFI_FILE_DIRECTORY : 0),
	};
	const char *name = file->kind == FILE_ROOT ? "" : EFI_JOINED_INITRD;

	return give_info(&info, sizeof(info), file->image ? file->image->name : name, size, buffer);
}

static efi_status_t read_directory(struct file *root, size_t *size, void *buffer)
{
	uint64_t index = 0;

	list_for_each(struct image, image, &images, link) {
		if (index++ == root->position) {
			efi_status_t status = describe_file(
				&(struct file){ .kind = FILE_IMAGE, .image = image }, size, buffer);

			root->position += !efi_failed(status);
			return status;
		}
	}
	*size = 0;
	return EFI_SUCCESS;
}

static efi_status_t read_bytes(struct file *file, size_t *size, void *buffer)
{
	struct span bytes;

	if (file->image)
		bytes = span_of(file->image->data, file->image->len);
	else if (initrd_join(running_program, UINT64_MAX, &bytes))
		return EFI_OUT_OF_RESOURCES;
	if (!span_take(&bytes, file->position, NULL))
		return EFI_DEVICE_ERROR;
	*size = MIN(*size, bytes.len);
	if (*size)
		memcpy(buffer, bytes.data, *size);
	file->position += *size;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t read_file(struct efi_file *self, size_t *size, void *buffer)
{
	struct file *file = file_of(self);

	if (!size || (*size && !buffer))
		return EFI_INVALID_PARAMETER;

	efi_tpl_t previous = efi_lock();
	efi_status_t status = file->kind == FILE_ROOT ? read_directory(file, size, buffer)
						      : read_bytes(file, size, buffer);
	efi_unlock(previous);
	return status;
}

static EFIAPI efi_status_t get_position(struct efi_file *self, uint64_t *position)
{
	if (file_of(self)->kind == FILE_ROOT)
		return EFI_UNSUPPORTED;
	*position = file_of(self)->position;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t set_position(struct efi_file *self, uint64_t position)
{
	struct file *file = file_of(self);

	if (file->kind == FILE_ROOT && position)
		return EFI_UNSUPPORTED;
	file->position = position == EFI_FILE_END ? size_of(file) : position;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t get_info(struct efi_file *self, const struct efi_guid *kind,
				    size_t *size, void *buffer)
{
	struct efi_volume_info volume = { .read_only = true, .block_size = PAGE_BYTES };
	efi_status_t status = EFI_UNSUPPORTED;

	if (!kind || !size)
		return EFI_INVALID_PARAMETER;

	efi_tpl_t previous = efi_lock();
	if (memcmp(kind, &efi_file_info_guid, sizeof(*kind)) == 0)
		status = describe_file(file_of(self), size, buffer);
	else if (memcmp(kind, &efi_volume_info_guid, sizeof(*kind)) == 0)
		status = give_info(&volume, offsetof(struct efi_volume_info, label), "ibboot", size,
				   buffer);
	efi_unlock(previous);
	return status;
}

static EFIAPI efi_status_t refuse_change(void)
{
	return EFI_WRITE_PROTECTED;
}

static EFIAPI efi_status_t open_volume(struct efi_file_system *self, struct efi_file **root)
{
	static const struct file directory = {
		.protocol = {
			.revision = EFI_FILE_REVISION,
			.open = open_file,
			.close = close_file,
			.remove = remove_file,
			.read = read_file,
			.write = refuse_change,
			.get_position = get_position,
			.set_position = set_position,
			.get_info = get_info,
			.set_info = refuse_change,
			.flush = refuse_change,
		},
		.kind = FILE_ROOT,
	};

	return hand_out(&directory, root);
}

static struct efi_file_system file_system = { EFI_FILE_REVISION, open_volume };

efi_status_t efi_volume_install(efi_handle_t handle, const struct image *program)
{
	running_program = program;
	return efi.boot->install_protocols(&handle, &efi_file_system_guid, &file_system, NULL);
}

void efi_volume_uninstall(efi_handle_t handle)
{
	efi.boot->uninstall_protocol(handle, &efi_file_system_guid, &file_system);
}
