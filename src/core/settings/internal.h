/* What the files of src/core/settings share. */
#pragma once

#include <ipxe/settings.h>

#define SETTINGS_MAX_COUNT 16384
#define SETTINGS_MAX_BYTES (4 * MIB)
#define SETTINGS_MAX_SCRIPT_SCOPES 64
#define SETTING_REFERENCE_MAX_BYTES 255

/* types.c */
bool setting_type_find(struct span name, enum setting_type *type);
unsigned int setting_type_width(enum setting_type type); /* 0 unless it is an integer type */
bool setting_value_number(const struct setting_value *value, int64_t *number);
/* `to` has room for strlen(text) + 4 bytes. Returns the length, or -1 if the text does not fit. */
int setting_parse(enum setting_type type, const char *text, uint8_t *to);
int setting_print(const struct setting_value *value, char **text); /* the caller frees *text */
/* Writes at most three bytes for each one, and returns the end. */
char *setting_percent_encode(char *to, struct span bytes, const char *reserved, bool unprintable);
void setting_swap_guid(uint8_t uuid[16]);

/* store.c */
struct stored_setting {
	struct list link;
	struct stored_setting *same_hash;
	struct setting_scope *scope;
	struct span bytes;
	enum setting_type type;
	char name[];
};

extern struct list stored_settings, setting_scopes;

void setting_add_own_scopes(void); /* those of machine.c, unless they are there */
int setting_store_typed(struct setting_scope *scope, const struct setting *setting,
			enum setting_type type, struct span bytes);
struct setting_scope *setting_scope_find(struct span path);
/* A script may store values in a scope that nothing supplies. Each store ends with the second. */
int setting_scope_invent(struct span name, struct setting_scope **scope);
void setting_scope_drop_if_unused(struct setting_scope *scope);

/* reference.c */
struct setting_reference {
	struct setting_scope *scope;
	const struct setting *setting; /* a declared one, or &undeclared */
	enum setting_type type;
	bool has_type;
	struct setting undeclared;
	char name[SETTING_REFERENCE_MAX_BYTES + 1];
};

/* Numbers joined by dots, a byte each. Returns how many there are, or 0 for any other name. */
unsigned int setting_parse_tag(const char *name, uint32_t *tag);
int setting_lookup(struct span text, struct setting_reference *reference,
		   struct setting_value *value);

/* machine.c */
extern struct setting_scope smbios_scope, builtin_scope;
