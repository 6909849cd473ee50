/* The firmware's variables: for us, as the settings scope "efi", and to ask for its setup. */
#include <ipxe/firmware_setup.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>

#include "environment.h"
#include "text.h"

/* Broken firmware lists its variables in a circle. */
#define MOST_VARIABLES 10000
#define NON_VOLATILE_AND_ALWAYS_VISIBLE 7
#define BOOT_TO_SETUP 1

static void *read_variable(const efi_char_t *name, const struct efi_guid *vendor, size_t *size)
{
	const struct efi_runtime_services *runtime = efi.system->runtime;

	*size = 0;
	if (runtime->get_variable(name, vendor, NULL, size, NULL) != EFI_BUFFER_TOO_SMALL)
		return NULL;

	void *data = mem_alloc(*size);
	if (data && efi_failed(runtime->get_variable(name, vendor, NULL, size, data))) {
		mem_free(data);
		return NULL;
	}
	return data;
}

void *efi_variable(const efi_char_t *name, size_t *size)
{
	return read_variable(name, &efi_global_variable_guid, size);
}

static uint64_t number_variable(const efi_char_t *name)
{
	uint64_t number = 0; /* UEFI is little-endian on every CPU */
	size_t size = sizeof(number);

	efi.system->runtime->get_variable(name, &efi_global_variable_guid, NULL, &size, &number);
	return number;
}

bool efi_secure_boot_is_on(void)
{
	return number_variable(u"SecureBoot");
}

static bool find_vendor(const efi_char_t *wanted, struct efi_guid *vendor)
{
	size_t room = sizeof(efi_char_t), size;
	efi_char_t *name = mem_alloc(room);
	bool found = false;

	for (int i = 0; name && !found && i < MOST_VARIABLES; i++) {
		size = room;
		efi_status_t status = efi.system->runtime->get_next_variable(&size, name, vendor);

		if (status == EFI_BUFFER_TOO_SMALL && size > room) {
			efi_char_t *larger = mem_alloc(size);

			if (larger)
				memcpy(larger, name, room);
			mem_free(name);
			name = larger;
			room = size;
		} else if (efi_failed(status)) {
			break;
		} else {
			found = efi_text_size(name) == efi_text_size(wanted) &&
				memcmp(name, wanted, efi_text_size(name)) == 0;
		}
	}
	mem_free(name);
	return found;
}

/* A name of the specification's comes first, so that no other vendor's can pass for SecureBoot. */
static bool fetch_variable(struct setting_scope *scope, const struct setting *setting,
			   struct setting_value *value)
{
	static void *data; /* until the next fetch */
	efi_char_t *name = efi_text_from_utf8(setting->name);
	struct efi_guid vendor = { 0 };
	size_t size = 0;

	mem_free(data);
	data = name ? efi_variable(name, &size) : NULL;
	if (name && !data && find_vendor(name, &vendor))
		data = read_variable(name, &vendor, &size);
	mem_free(name);
	value->bytes = span_of(data, size);
	value->type = SETTING_HEX;
	return data;
}

void efi_variables_offer(void)
{
	static struct setting_scope scope = {
		.name = "efi",
		.fetch = fetch_variable,
		.only_by_name = true,
	};

	if (!scope.link.next)
		setting_scope_add(&scope);
}

static int request_setup(void)
{
	uint64_t indications = number_variable(u"OsIndications") | BOOT_TO_SETUP;

	if (!(number_variable(u"OsIndicationsSupported") & BOOT_TO_SETUP))
		return -EOPNOTSUPP;

	efi_status_t status = efi.system->runtime->set_variable(
		u"OsIndications", &efi_global_variable_guid, NON_VOLATILE_AND_ALWAYS_VISIBLE,
		sizeof(indications), &indications);
	return efi_failed(status) ? efi_error(status, "OsIndications cannot be set") : 0;
}

static const struct firmware_setup setup = { request_setup };
TABLE_ENTRY(firmware_setups, setup);
